"""What holds one strong rule back on one date."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal, NamedTuple

from dqc_runner.dates import is_skipped
from dqc_runner.gate.waivers import Waivers
from dqc_runner.ledger.records import Build, Check
from dqc_runner.model import PASSING, UNIT_TEST, Rule, When

Reason = Literal[
    "failed",
    "red",
    "error",
    "rejected",
    "unfinished",
    "unbuilt",
    "stale",
    "edited",
    "rebuilt",
    "skipped",
    "unchecked",
]  # causes come before their effects

BREACHES = ("red", "error", "failed", "rejected")  # the others say only that the data is not known to be good
HOURS = 24
USUAL_LAG = timedelta(hours=1)  # an hourly job works on the hour before its scheduled time
_REBUILT = "a table that it reads was rebuilt after this check"


@dataclass(frozen=True)
class Hold:
    reason: Reason
    message: str
    rule: Rule | None = None  # None: a build
    table_id: str | None = None
    partition: str | None = None
    cyctime: datetime | None = None  # the one hourly run that it is about
    empty: bool = False  # the partition has no rows

    @property
    def tables(self) -> tuple[str, ...]:
        """The ids of those that it is about."""
        return self.rule.guards if self.rule else (self.table_id,) if self.table_id else ()


class _Doubt(NamedTuple):
    """Something after which results need a new check: a build, or an error on an unknown partition."""

    at: datetime
    day: date | None  # None: every day
    cyctime: datetime | None
    reason: Reason
    message: str
    partition: str | None = None


def lag_of(rule: Rule, checks: Sequence[Check]) -> timedelta | None:
    """How far an hourly rule's partition lies before the scheduled hour. None for any other rule."""
    lag = None
    for check in reversed(checks):
        if check.fingerprint != checks[-1].fingerprint:
            break
        if check.grain == "hour":
            if check.cyctime and check.period and not is_skipped(check.period + USUAL_LAG, rule.zone):
                return hour_of(check.cyctime) - check.period
            lag = USUAL_LAG
    return lag


def hour_of(moment: datetime) -> datetime:
    return moment.replace(minute=0, second=0, microsecond=0)


class RuleOnDate(NamedTuple):
    """One strong rule on one date."""

    rule: Rule
    when: When
    lag: timedelta | None
    waivers: Waivers

    def holds(self, checks: Sequence[Check], builds: Sequence[Build]) -> Iterable[Hold]:
        rule, when = self.rule, self.when
        day = when.bizdate if self.lag is None else self._day(when.cyctime, when.bizdate)
        if self.waivers.covering(rule.key, day, [when.cyctime], None):
            return ()
        own = [check for check in checks if self._concerns(check, day)]
        if when.cyctime and self.lag is not None and not any(c.cyctime and c.period for c in checks):
            own = []  # nothing says which hour this run reads, and a guess could pick a good one
        edits = [index for index, check in enumerate(own) if not rule.is_as_checked(check.fingerprint)]
        last_edit, own = (own[edits[-1]], own[edits[-1] + 1 :]) if edits else (None, own)
        if rule.template == UNIT_TEST:  # many never run these in production, and they precede the build
            return self._lasting(own[-1:], checks, ()) if own and own[-1].verdict != "skipped" else ()
        if not own and last_edit:
            return self._hold("edited", "the rule was edited after this check", last_edit.partition, day)
        if not own:
            return self._hold("unchecked", "never checked for this date", None, day)
        return self._lasting(own, checks, builds) if self.lag is None else self._hourly(own, builds, day)

    def _day(self, cyctime: datetime | None, otherwise: date | None) -> date | None:
        return self._hour(cyctime).date() if cyctime else otherwise

    def _hour(self, cyctime: datetime) -> datetime:
        """The hour that a run checks. One that the clocks skip is the hour before."""
        hour = hour_of(cyctime) - (self.lag or timedelta())
        return hour - timedelta(hours=is_skipped(hour, self.rule.zone))

    def _concerns(self, check: Check, day: date | None) -> bool:
        if self.lag is None:
            return check.day == day
        if not (check.period or check.cyctime):
            return check.day == day
        period = check.period or self._hour(check.cyctime or datetime.max)
        return period == self._hour(self.when.cyctime) if self.when.cyctime else period.date() == day

    def _hold(
        self,
        reason: Reason,
        message: str,
        partition: str | None,
        day: date | None,
        cyctimes: Collection[datetime | None] = (),
        empty: bool | None = False,
    ) -> list[Hold]:
        if self.waivers.covering(self.rule.key, day, [*cyctimes, self.when.cyctime], partition, bool(empty)):
            return []
        hour = max(filter(None, cyctimes), default=None) if self.lag is not None else None
        return [Hold(reason, message, self.rule, self.rule.table_id, partition, hour, bool(empty))]

    def _lasting(
        self, own: Sequence[Check], every: Sequence[Check], builds: Sequence[Build]
    ) -> Iterator[Hold]:
        """A rule on a day, a month or the whole table."""
        day = self.when.bizdate
        newest = {check.partition: check for check in own if check.verdict not in ("error", "skipped")}
        for check in own:  # a later error displaces a verdict; a later skip displaces only a passing one
            old = newest.get(check.partition)
            if old and old < check and (check.verdict == "error" or old.verdict in PASSING):
                newest[check.partition] = check
        if own[-1].partition not in newest and not (
            own[-1].verdict == "skipped" and any(check.verdict not in PASSING for check in newest.values())
        ):
            newest[own[-1].partition] = own[-1]
        for partition, check in newest.items():
            dated = check.grain == "day" or self.rule.reads_date
            note = ""
            if check.verdict in PASSING and not dated:
                # The same rows serve other dates, so the newest word on them is the truth now.
                latest = max(c for c in every if c.partition == partition and c.verdict != "skipped")
                note = f" (checked for {latest.day})" if latest.day and latest.day != day else ""
                check = latest
            if check.verdict not in PASSING and (
                held := self._hold(
                    _reason(check), check.message + note, partition, day, [check.cyctime], check.empty
                )
            ):
                yield from held
            elif any(
                build.changed_at > check.checked_at and (not dated or build.bizdate in (None, day))
                for build in builds
            ):
                yield from self._hold("rebuilt", _REBUILT, partition, day, [check.cyctime])

    def _hourly(self, own: Sequence[Check], builds: Sequence[Build], day: date | None) -> Iterator[Hold]:
        """Each hour stands alone, and a day needs them all."""
        lag = self.lag or timedelta()
        doubts = [_Doubt(b.changed_at, b.bizdate, b.cyctime, "rebuilt", _REBUILT) for b in builds]
        doubts += [
            _Doubt(c.checked_at, c.day, c.cyctime, _reason(c), c.message, c.partition)
            for c in own
            if not c.period
        ]
        by_hour: dict[datetime | None, list[_Doubt]] = defaultdict(list)
        for doubt in doubts:
            if doubt.cyctime or doubt.day in (None, day):
                by_hour[doubt.cyctime and self._hour(doubt.cyctime)].append(doubt)

        newest = {(check.period, check.partition): check for check in own if check.period}
        for (period, partition), check in newest.items():
            later = [d for d in (*by_hour[None], *by_hour[period]) if d.at > check.checked_at]
            runs = self._runs(period, lag, check.cyctime)
            if check.verdict not in PASSING and (
                held := self._hold(_reason(check), check.message, partition, day, runs, check.empty)
            ):
                yield from held
            elif later:
                doubt = max(later, key=lambda doubt: doubt.at)
                yield from self._hold(doubt.reason, doubt.message, partition, day, runs)

        if self.when.cyctime:
            due = [self._hour(self.when.cyctime)]
        else:
            midnight = datetime.combine(day or date.min, datetime.min.time())
            hours = (midnight + timedelta(hours=hour) for hour in range(HOURS))
            due = [hour for hour in hours if not is_skipped(hour, self.rule.zone)]
        checked = {period for period, _ in newest}
        missing = [
            period
            for period in due
            if period not in checked
            and not self.waivers.covering(self.rule.key, day, self._runs(period, lag), None)
        ]
        errors = [d for hour in (None, *missing) for d in by_hour[hour] if d.reason != "rebuilt"]
        if missing and errors:
            doubt = max(errors, key=lambda doubt: doubt.at)
            yield from self._hold(doubt.reason, doubt.message, doubt.partition, day)
        elif missing:
            listed = ", ".join(f"{period:%H}" for period in missing)
            yield from self._hold("unchecked", f"never checked for these hours: {listed}", None, day)

    def _runs(self, period: datetime, lag: timedelta, seen: datetime | None = None) -> list[datetime]:
        """The scheduled times that stand for an hour, since a job may run at any minute of it."""
        waived = (waiver.cyctime for waiver in self.waivers.of(self.rule.key))
        return [seen or period + lag, *(at for at in waived if at and self._hour(at) == period)]


def failing(rule: Rule, when: When, checks: Sequence[Check], partition: str | None) -> list[bool]:
    """For each partition on which the rule blocks or alerts, whether that is because it is empty."""
    strict = [c._replace(verdict="red") if c.verdict in ("orange", "unjudged") else c for c in checks]
    holds = RuleOnDate(rule, when, lag_of(rule, checks), Waivers(())).holds(strict, ())
    return [h.empty for h in holds if h.reason in ("red", "error") and partition in (None, h.partition)]


def _reason(check: Check) -> Reason:
    return "red" if check.verdict == "red" else "skipped" if check.verdict == "skipped" else "error"
