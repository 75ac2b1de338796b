"""The values that alerts are made of. They are stored as JSON, so a new field needs a default."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal

from dqc_runner.model import WORST_FIRST, Strength, Verdict

Topic = Literal["rule", "build", "run", "overdue"]
Kind = Literal["alert", "repeat", "recovery"]

STRONG_FIRST: tuple[Strength, ...] = ("strong", "weak", "info")


@dataclass(frozen=True)
class Finding:
    """One thing seen: a rule's result, a build, a run that could not start, or a table nobody checked."""

    topic: Topic
    target: str | None  # None: a run that failed before its target was known
    key: str  # the rule's key, or the table's id
    slot: str  # the partition, or what stands in for one: see `findings`
    verdict: Verdict
    message: str
    rule: str = ""
    template: str = ""
    strength: Strength = "strong"
    table: str | None = None
    table_id: str | None = None
    column: str | None = None
    partition: str | None = None
    bizdate: str | None = None
    cyctime: str | None = None
    hour: str | None = None  # in a check of a whole day, the scheduled time that this partition is for
    day: str | None = None  # the date that the ledger files it under, and that a waiver names
    value: int | float | None = None
    limit: str | None = None
    baselines: Sequence[Mapping[str, Any]] = ()
    empty: bool = False
    query: str | None = None
    rejected: str | None = None  # the unpublished build that was judged
    description: str = ""
    indicator: bool = False
    tables: Sequence[str] = ()  # the names that a `tables` filter is tried on
    tags: Sequence[str] = ()
    owners: Sequence[str] = ()
    subscribers: Sequence[Any] = ()  # the table's `meta.dqc.subscribers`, as written
    exposures: Sequence[Mapping[str, Any]] = ()  # the name, owner and subscribers of each that it blocks
    options: Sequence[str] = ()  # words that the commands to rerun and waive need too

    @cached_property
    def incident(self) -> str:
        identity = json.dumps([self.target, self.topic, self.key, self.slot])
        return hashlib.sha256(identity.encode()).hexdigest()[:32]

    @property
    def blocks(self) -> bool:
        return self.strength == "strong" and self.verdict in ("red", "error")

    def dump(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "incident"}

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> Finding:
        return cls(**{each.name: stored[each.name] for each in fields(cls) if each.name in stored})


@dataclass(frozen=True)
class Notice:
    """What one recipient is told about one finding."""

    kind: Kind
    finding: Finding
    rows: Sequence[Sequence[str]] = ()  # a header and bad rows, where the subscription asks for them
    acknowledged_by: str | None = None


@dataclass(frozen=True)
class Recipient:
    channel: str
    address: str = ""  # empty where the channel's URL says who receives

    @cached_property
    def key(self) -> str:
        return json.dumps([self.channel, self.address.lower()])


@dataclass(frozen=True)
class Message:
    """All that one recipient is told about one run."""

    notices: Sequence[Notice]
    blocked: Sequence[str] = ()
    files: Mapping[str, str] = field(default_factory=dict)  # CSV text by file name
    still_open: int = 0  # other incidents of its run that the recipient has heard of

    @property
    def alerts(self) -> list[Notice]:
        return sorted((each for each in self.notices if each.kind != "recovery"), key=_worst_first)

    @property
    def recoveries(self) -> list[Notice]:
        return sorted((each for each in self.notices if each.kind == "recovery"), key=_worst_first)

    def dump(self) -> dict[str, Any]:
        notices = [{**vars(each), "finding": each.finding.dump()} for each in self.notices]
        return {
            "notices": notices,
            "blocked": self.blocked,
            "files": self.files,
            "still_open": self.still_open,
        }

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> Message:
        notices = [Notice(**n | {"finding": Finding.load(n["finding"])}) for n in stored["notices"]]
        return cls(notices, stored["blocked"], stored["files"], stored.get("still_open", 0))


def _worst_first(notice: Notice) -> tuple[Any, ...]:
    found = notice.finding
    return (
        not found.blocks,
        WORST_FIRST.index(found.verdict),
        STRONG_FIRST.index(found.strength),
        not found.empty,
        found.table or "",
        found.slot,
        found.rule,
    )


def digest(messages: Iterable[Message]) -> Message:
    """Join messages, oldest first. A later alert replaces whatever was said of its incident before."""
    said: dict[str, list[Notice]] = {}
    blocked: dict[str, None] = {}
    files: dict[str, str] = {}
    still_open = 0
    for message in messages:
        still_open = max(still_open, message.still_open)
        blocked.update(dict.fromkeys(message.blocked))
        files.update(message.files)
        for notice in message.notices:
            earlier = said.get(notice.finding.incident, [])
            if notice.kind == "repeat" and earlier and earlier[0].kind == "alert":
                notice = replace(notice, kind="alert")
            said[notice.finding.incident] = [*earlier, notice] if notice.kind == "recovery" else [notice]
    return Message(
        [notice for notices in said.values() for notice in notices], list(blocked), files, still_open
    )
