"""What keeps the gate closed. Anything short of a fresh passing result, or a waiver, is a hold."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from datetime import datetime, timedelta

from dqc_runner.gate.changes import Changes
from dqc_runner.gate.graph import Graph
from dqc_runner.gate.rules import USUAL_LAG, Hold, RuleOnDate, hour_of, lag_of
from dqc_runner.gate.waivers import Waivers
from dqc_runner.ledger.records import Build, Check, Evidence
from dqc_runner.model import AUDITED, PASSING, UNIT_TEST, Dag, Rule, Table, When

__all__ = ["Hold", "find_holds", "held_back", "holds_above", "is_built_hourly"]


def find_holds(dag: Dag, evidence: Evidence, when: When, among: Set[str] | None = None) -> list[Hold]:
    """Every hold on the tables `among`, or on all."""
    among = dag.tables.keys() if among is None else among
    checks: dict[str, list[Check]] = defaultdict(list)
    for check in sorted(evidence.checks):
        checks[check.rule_key].append(check)
    changes = Changes(Graph(dag.tables), evidence.builds)
    waivers = Waivers(evidence.waivers)

    holds: list[Hold] = []
    lags: dict[str, timedelta] = {}
    guarded: set[str] = set()
    for rule in dag.rules.values():
        guards, own = rule.guards, checks.get(rule.key, [])
        if among.isdisjoint(guards):
            continue
        if rule.strength == "strong" and rule.template != UNIT_TEST:
            guarded.update(guards)
        builds = changes.under(rule)
        if _plainly_passes(rule, own, builds, when):
            continue
        if (lag := lag_of(rule, own)) is not None:
            lags.update(dict.fromkeys(guards, lag))
        if rule.strength == "strong":
            holds += RuleOnDate(rule, when, lag, waivers).holds(own, builds)
    for table_id, history in changes.by_table.items():
        if table_id in among:
            found = list(_build_holds(dag.tables[table_id], history, when, lags.get(table_id)))
            holds += found or (
                _unbuilt(dag.tables[table_id], history, when) if table_id not in guarded else ()
            )
    return holds


def held_back(graph: Graph, holds: Iterable[Hold]) -> set[str]:
    holds = list(holds)
    broken = [hold.table_id for hold in holds if hold.rule is None and hold.table_id]
    return graph.behind({hold.rule.key: hold.rule for hold in holds if hold.rule}.values()) | graph.below(
        broken
    )


def holds_above(dag: Dag, evidence: Evidence, when: When, models: Collection[str]) -> list[Hold]:
    """The gate: it is open for `models` when this is empty."""
    graph = Graph(dag.tables)
    return [
        hold
        for hold in find_holds(dag, evidence, when, graph.above(models))
        if not hold.rule or len(hold.rule.parents) < 2 or _waits_on(graph, models, hold.rule)
    ]


def _plainly_passes(rule: Rule, checks: Sequence[Check], builds: Sequence[Build], when: When) -> bool:
    """The usual case, which spares thousands of rules the full inquiry."""
    if not checks or checks[0].day != when.bizdate:
        return False
    newest = checks[-1]
    for check in checks:
        if check.verdict not in PASSING or not rule.is_as_checked(check.fingerprint) or check.grain == "hour":
            return False
        if check.partition != newest.partition:
            return False
    if newest.grain == "day" or rule.reads_date:
        days = (None, when.bizdate)
        return all(build.changed_at <= checks[0].checked_at or build.bizdate not in days for build in builds)
    return all(build.changed_at <= newest.checked_at for build in builds)


def _waits_on(graph: Graph, models: Collection[str], rule: Rule) -> bool:
    return not graph.behind([rule]).isdisjoint(models)


def _unbuilt(table: Table, history: Sequence[Build], when: When) -> list[Hold]:
    """No strong rule would notice that this table lacks the date."""
    day, last = when.bizdate, history[-1]
    if not (day and last.bizdate and last.is_dated) or table.meta.get("grain") == "month":
        return []
    # The hours of a day are built by runs whose bizdate is the day before.
    if any(
        b.bizdate == day or (b.cyctime and b.cyctime.date() == day and table.meta.get("grain") == "hour")
        for b in history
    ):
        return []
    return [Hold("unbuilt", "it has been built for other dates, but not for this one", None, table.id)]


def is_built_hourly(history: Sequence[Build]) -> bool:
    """With no rule to tell its grain, a table that is built in several hours of a day is taken as hourly."""
    hours = {(build.bizdate, hour_of(build.cyctime)) for build in history if build.cyctime}
    return len(hours) > len({bizdate for bizdate, _ in hours})


def _build_holds(table: Table, history: Sequence[Build], when: When, lag: timedelta | None) -> Iterator[Hold]:
    if all(build.status == "built" for build in history):
        return
    if lag is None and table.materialized in ("incremental", AUDITED) and is_built_hourly(history):
        lag = USUAL_LAG
    day = (when.cyctime - lag).date() if when.cyctime and lag is not None else when.bizdate
    standing: dict[datetime | None, Build] = {}
    for build in history:
        if lag is not None and build.cyctime and day:
            hour = hour_of(build.cyctime)
            if hour == hour_of(when.cyctime) if when.cyctime else (hour - lag).date() == day:
                standing[hour] = build
                if when.cyctime:
                    standing.pop(None, None)
        elif day is None or build.bizdate in (None, day):
            standing = {None: build}
        elif build.status == "built" and None in standing and standing[None].bizdate is None:
            del standing[None]  # a failure with no date is mended by any later build
    for build in standing.values():
        if build.status == "failed" or build.status == "rejected":
            yield Hold(build.status, build.message or "failed to build", None, table.id, None, build.cyctime)
        elif build.status == "started":
            message = f"a build began at {build.changed_at:%Y-%m-%d %H:%M:%S} UTC and has not finished"
            yield Hold("unfinished", message, None, table.id, None, build.cyctime)
