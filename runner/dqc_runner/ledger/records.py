"""What the ledger hands to the gate. Plain tuples, since one answer may read tens of thousands."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date, datetime
from typing import Literal, NamedTuple

from dqc_runner.model import Grain, Verdict

BuildStatus = Literal["started", "built", "failed", "rejected"]
Rewrote = Literal["date", "all", "none"]


class Check(NamedTuple):
    """A stored result. Tuples of these sort oldest first."""

    checked_at: datetime
    id: int
    rule_key: str
    fingerprint: str
    verdict: Verdict
    day: date | None
    cyctime: datetime | None = None
    partition: str | None = None
    grain: Grain | None = None
    period: datetime | None = None
    message: str = ""
    empty: bool | None = None  # it is red, and the partition has no rows


class Build(NamedTuple):
    changed_at: datetime  # when it ended; while it has not, when it began
    table_id: str
    status: BuildStatus
    bizdate: date | None  # None: it may have touched any date
    cyctime: datetime | None = None
    message: str | None = None
    rewrote: Rewrote | None = None  # None: its date, if it has one
    is_dated: bool | None = None  # its SQL was for its date
    definition: str | None = None
    place: str | None = None


class Waiver(NamedTuple):
    rule_key: str
    first_day: date | None  # None: for runs that have no date
    last_day: date | None
    cyctime: datetime | None = None
    partition: str | None = None
    reason: str = ""
    waived_by: str = ""
    waived_at: datetime | None = None
    undone_by: str | None = None
    undone_at: datetime | None = None
    only_empty: bool | None = None  # it covers a partition only while that has no rows
    id: int | None = None


class Evidence(NamedTuple):
    """All that bears on one date. It may hold more: the gate picks what applies."""

    checks: Sequence[Check] = ()
    builds: Sequence[Build] = ()
    waivers: Sequence[Waiver] = ()
