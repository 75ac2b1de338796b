"""Who hears of what: subscriptions, as pure functions of findings."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from email.utils import getaddresses
from fnmatch import fnmatchcase
from typing import Any

from dqc_runner.alerts.notices import Finding, Recipient
from dqc_runner.durations import duration
from dqc_runner.errors import DqcError

FILTERS = ("targets", "tables", "rules", "tags", "owners", "strengths", "verdicts")
CHOICES = {"strengths": ["strong", "weak", "info"], "verdicts": ["orange", "red", "error", "unjudged"]}
MAIL_TYPES = ("sendgrid", "smtp")
DEFAULT_BAD_ROWS = 10
ADDRESS = re.compile(r"[^\s@<>,;]{1,64}@[^\s@<>,;]{1,190}")

Channels = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Subscription:
    recipient: Recipient
    filters: Mapping[str, Sequence[str]] = field(default_factory=dict)
    repeat_after: timedelta | None = None
    bad_rows: int = 0
    origin: str = "dqc.yml"

    def hears(self, found: Finding) -> bool:
        if found.target is not None and not self._allows("targets", [found.target]):
            return False
        if found.topic == "run":
            return True
        if found.strength == "info" and "strengths" not in self.filters:
            return False
        # A failed build, an unchecked table and a rule that never judges reach those who want the worst news.
        breach = found.topic == "rule" and found.verdict != "unjudged"
        return (
            self._allows("tables", found.tables)
            and self._allows("rules", _rule_names(found) if found.topic == "rule" else [])
            and self._allows("tags", found.tags)
            and self._allows("owners", found.owners)
            and self._allows("strengths", [found.strength])
            and self._allows("verdicts", [found.verdict] if breach else [found.verdict, "red", "error"])
        )

    def _allows(self, name: str, values: Sequence[str]) -> bool:
        patterns = self.filters.get(name)
        return patterns is None or any(matches(value, pattern) for pattern in patterns for value in values)


def _rule_names(found: Finding) -> list[str]:
    """`orders_v2.row_count` also goes by the id that it had before its model had versions."""
    model, _, version = (found.table or "").rpartition(".v")
    prefix = f"{model}_v{version}."
    unversioned = [f"{model}.{found.rule.removeprefix(prefix)}"] if found.rule.startswith(prefix) else []
    return [found.rule, *unversioned]


def matches(value: str, pattern: str) -> bool:
    value, pattern = value.lower(), pattern.lower()
    return value == pattern or fnmatchcase(value, pattern)  # a name may itself hold [ or *


def as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def addresses(written: Any, where: str) -> list[str]:
    """The mail addresses in a list, or in one text with commas or semicolons between them."""
    found = []
    for text in as_list(written):
        parsed = [address for _, address in getaddresses([str(text).replace(";", ",").strip(" ,")])]
        # The parser is forgiving: it joins `a b@c` into one word, and reads `Bcc: a@b` as a group.
        exact = all(ADDRESS.fullmatch(each) and each in str(text) for each in parsed)
        if not (parsed and exact) or ":" in str(text):
            raise DqcError(f"{where}: {text!r} is not a mail address. Write it as name@example.com.")
        found += parsed
    return found


def _filter(name: str, written: Any, origin: str) -> list[str]:
    values = [part.strip() for each in as_list(written) for part in str(each).split(",") if part.strip()]
    if not values:
        raise DqcError(f"{origin}: `{name}` is empty, so nothing would match. Name something, or remove it.")
    for value in values:
        if value.lower() not in CHOICES.get(name, [value.lower()]):
            raise DqcError(f"{origin}: `{name}` cannot be {value!r}. Use {', '.join(CHOICES[name])}.")
    return values


def parse(written: Mapping[str, Any], channels: Channels, origin: str) -> list[Subscription]:
    """One written subscription, as one for each of its addresses."""
    name = str(written.get("channel"))
    if name not in channels:
        known = ", ".join(channels) or "none"
        raise DqcError(f"{origin}: there is no channel {name!r}. The channels in dqc.yml are: {known}.")
    if unknown := sorted(set(written) - {"channel", "to", "repeat_after", "bad_rows", *FILTERS}):
        raise DqcError(f"{origin}: unknown key {unknown[0]!r}. The filters are {', '.join(FILTERS)}.")
    kind = channels[name]["type"]
    to = addresses(written.get("to"), origin)
    if kind in MAIL_TYPES and not to:
        raise DqcError(f"{origin}: the channel {name!r} sends mail, so add `to: [name@example.com]`.")
    if kind in ("webhook", "apprise") and to:
        raise DqcError(f"{origin}: the URL of the channel {name!r} says who receives, so remove `to`.")
    given = {"targets": channels[name].get("targets"), **written}
    filters = {key: _filter(key, given[key], origin) for key in FILTERS if given.get(key) is not None}
    repeat = written.get("repeat_after")
    repeat_after = None if repeat is None else duration(repeat, f"{origin}: repeat_after")
    rows = written.get("bad_rows", 0)
    if not isinstance(rows, int):
        raise DqcError(f"{origin}: bad_rows is a number of rows, such as 10.")
    rows = DEFAULT_BAD_ROWS if rows is True else rows
    return [Subscription(Recipient(name, each), filters, repeat_after, rows, origin) for each in to or [""]]


class Audience:
    """The subscriptions in dqc.yml, and those that tables and exposures carry."""

    def __init__(self, channels: Channels, subscriptions: Iterable[Mapping[str, Any]]) -> None:
        self.channels = channels
        self.subscriptions = [
            subscription
            for number, written in enumerate(subscriptions, 1)
            for subscription in parse(written, channels, f"dqc.yml, subscription {number}")
        ]
        self.problems: dict[str, None] = {}  # a fault in one table's meta must not silence the others
        self._of_table: dict[str, list[Subscription]] = {}

    def of(self, found: Finding, also: Sequence[Subscription] = ()) -> list[Subscription]:
        """Everyone who hears of a finding, once each, however many of their subscriptions match."""
        heard: dict[str, Subscription] = {}
        for each in (*self.subscriptions, *self.of_table(found), *also):
            if each.hears(found):
                first = heard.setdefault(each.recipient.key, each)
                if first is not each:
                    waits = [wait for wait in (first.repeat_after, each.repeat_after) if wait is not None]
                    heard[each.recipient.key] = replace(
                        first,
                        repeat_after=min(waits, default=None),
                        bad_rows=max(first.bad_rows, each.bad_rows),
                    )
        return list(heard.values())

    def of_table(self, found: Finding) -> list[Subscription]:
        entries = [*found.subscribers, *(owner for owner in found.owners if ADDRESS.fullmatch(owner))]
        lists = [(f"meta.dqc of {found.table}", entries)]
        lists += ((f"the exposure {each['name']}", each["subscribers"]) for each in found.exposures)
        return [each for origin, written in lists if written for each in self._parsed(origin, written)]

    def _parsed(self, origin: str, entries: Sequence[Any]) -> list[Subscription]:
        key = json.dumps([origin, entries], default=str)
        if key not in self._of_table:
            self._of_table[key] = []
            for entry in entries:
                try:
                    self._of_table[key] += parse(self._spelled_out(entry, origin), self.channels, origin)
                except DqcError as problem:
                    self.problems[str(problem)] = None
        return self._of_table[key]

    def _spelled_out(self, entry: Any, origin: str) -> Mapping[str, Any]:
        """A subscriber is a subscription, a channel's name, or an address for the first mail channel."""
        if not isinstance(entry, Mapping):
            entry = {"to": entry} if "@" in str(entry) else {"channel": entry}
        if "channel" in entry:
            return dict(entry)
        for kinds in (MAIL_TYPES, ("file",)):
            for name, channel in self.channels.items():
                if channel["type"] in kinds:
                    return {**entry, "channel": name}
        raise DqcError(
            f"{origin}: {entry.get('to')} gets no mail. Add a sendgrid or smtp channel to dqc.yml."
        )
