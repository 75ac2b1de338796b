"""The values that pass between stages. Nothing here touches dbt, a database or the network."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timezone
from typing import Any, Literal

Verdict = Literal["pass", "orange", "red", "unjudged", "error", "skipped"]
Strength = Literal["strong", "weak", "info"]
Grain = Literal["hour", "day", "month"]

INDICATOR = "indicator:"  # starts the key of an indicator's rule
WORST_FIRST: tuple[Verdict, ...] = ("error", "red", "orange", "unjudged", "skipped", "pass")
PASSING: frozenset[Verdict] = frozenset({"pass", "orange", "unjudged"})  # these hold nothing back

AUDITED = "dqc_audited"  # the materialization that publishes only what has passed
UNIT_TEST = "unit_test"  # the template of dbt's unit tests, which try a model's SQL before it is built


def utc_now() -> datetime:
    """Naive UTC, which is how the ledger keeps every moment."""
    return datetime.now(timezone.utc).replace(tzinfo=None)


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Table:
    """A model, source, seed or snapshot."""

    id: str  # dbt's unique_id
    name: str
    kind: str
    parents: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    meta: Mapping[str, Any] = field(default_factory=dict)  # the table's `meta.dqc`
    materialized: str = ""
    adds_rows: bool = False  # a build may leave other dates as they were
    definition: str = ""  # of a view or seed, which a build changes only if this or its SQL has changed
    is_bound: bool = False  # a view that the engine drops with a parent that is made anew
    home: str = ""  # a mark of its first known relation; see places.py
    place: str = ""  # a mark of its relation now, if that is another


@dataclass(frozen=True)
class Exposure:
    """A dashboard or other use of tables that the project declares."""

    id: str
    name: str
    parents: tuple[str, ...] = ()  # the tables that it reads. In an outcome: the blocked ones above it
    owner: str = ""
    subscribers: tuple[Any, ...] = ()  # its `meta.dqc.subscribers`, or else its owner's addresses


@dataclass(frozen=True)
class Rule:
    """A dqc rule, an ordinary dbt test or an indicator."""

    key: str  # unique in a project, and the same after an edit of thresholds
    name: str  # `rule` in the JSON output
    table_id: str | None
    table: str | None
    template: str
    strength: Strength
    fingerprint: str  # changes with any edit that can change a verdict
    column: str | None = None
    dimension: str | None = None
    description: str = ""
    tags: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()  # every table that it reads
    node_id: str | None = None  # dbt's unique_id. An indicator has none, nor has a rule that dbt cannot run
    reads_date: bool = False  # its own text uses the date, so even on a whole table each date stands alone
    reads_whole: tuple[str, ...] = ()  # the parents of which it reads every date
    zone: str = "UTC"  # of its partitions' hours

    def is_as_checked(self, fingerprint: str) -> bool:
        """Results stored under ledger revision 0002 have only the first half of one."""
        return self.fingerprint.startswith(fingerprint)

    @property
    def guards(self) -> tuple[str, ...]:
        """The tables that it speaks for. A singular test has no table of its own, and guards all it reads."""
        return (self.table_id,) if self.table_id else self.parents


@dataclass(frozen=True)
class Result:
    """One rule's verdict on one partition."""

    rule: Rule
    verdict: Verdict
    message: str
    partition: str | None = None  # None: the whole table, or not known because the rule errored
    grain: Grain | None = None
    period: datetime | None = None  # the start of the hour, day or month that the partition holds
    value: int | float | None = None
    limit: str | None = None
    baselines: tuple[Mapping[str, Any], ...] = ()
    bands: Mapping[str, Any] = field(default_factory=dict)
    empty: bool = False  # the partition has no rows
    query: str | None = None  # finds the bad rows
    rejected: str | None = None  # the unpublished build that was judged, as SQL names it
    detail: Mapping[str, Any] = field(default_factory=dict)  # an indicator's combined table
    attachment: str | None = None  # an indicator's whole CSV, for the mail; never stored
    bad_rows: tuple[tuple[str, ...], ...] = ()  # a header and rows, for subscribers who ask; never stored
    warm_up: int = 0  # if unjudged: the periods that a new rule needs for a baseline; never stored
    cyctime: datetime | None = None  # where a whole day is checked at once: this hour's scheduled time
    day: date | None = None  # where a build also judged an earlier date: that date
    checked_at: datetime | None = None  # UTC, naive; None: when it is stored


@dataclass(frozen=True)
class Dag:
    """A project's tables and rules, as one target sees them."""

    project: str
    tables: Mapping[str, Table]  # by id
    rules: Mapping[str, Rule]  # by key
    files: Mapping[str, Any] = field(default_factory=dict)  # what dbt/rule_files.py noted of the YAML
    variants: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # --vars -> tables' places
    exposures: Mapping[str, Exposure] = field(default_factory=dict)  # by id


@dataclass(frozen=True)
class When:
    """The date, and for an hourly job the scheduled time, that a command is about."""

    bizdate: date | None = None
    cyctime: datetime | None = None


@dataclass(frozen=True)
class FailedBuild:
    table_id: str
    table: str
    message: str
    is_earlier: bool = False  # in another run, and outside this one's selection
    is_rejected: bool = False  # its audit failed, and the published table is untouched


@dataclass(frozen=True)
class Outcome:
    """What one run, check, enforce, trial or compare found for one date."""

    target: str
    bizdate: date | None
    cyctime: datetime | None = None
    results: tuple[Result, ...] = ()
    failed_builds: tuple[FailedBuild, ...] = ()
    blocked: tuple[str, ...] = ()  # names of the models held back
    waived: frozenset[str] = frozenset()  # keys of the rules waived for this date
    tables: Mapping[str, Table] = field(default_factory=dict)  # the DAG, by id
    built: frozenset[str] = frozenset()  # ids of the tables that this run built
    options: tuple[str, ...] = ()  # the user's --project-dir and the like, for a command to run next
    exposures: tuple[Exposure, ...] = ()  # those that a block reaches

    @property
    def blocking(self) -> tuple[Result, ...]:
        """The results of strong rules that neither passed nor are waived."""
        return tuple(
            result
            for result in self.results
            if result.rule.strength == "strong"
            and result.verdict not in PASSING
            and result.rule.key not in self.waived
        )

    @property
    def ok(self) -> bool:
        """Whether the pipeline may go on: exit 0 rather than 1."""
        return not (self.blocking or self.failed_builds or self.blocked)
