"""May a table be read for a date? It and all above it must pass the gate, and be up to date."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from datetime import date, datetime

from dqc_runner.gate.changes import Changes
from dqc_runner.gate.graph import Graph
from dqc_runner.gate.holds import find_holds, is_built_hourly
from dqc_runner.gate.rules import USUAL_LAG, Hold, hour_of
from dqc_runner.ledger.records import Build, Evidence
from dqc_runner.model import UNIT_TEST, Dag, Table, When


def holds_on(dag: Dag, evidence: Evidence, when: When, tables: Collection[str]) -> list[Hold]:
    """`tables` are ready when this is empty."""
    graph = Graph(dag.tables)
    concerned = {*tables, *graph.above(tables)}
    holds = find_holds(dag, evidence, when, concerned)
    builds, held = _Builds(dag, graph, evidence, when), {key for hold in holds for key in hold.tables}
    for key in sorted(concerned - held):
        holds += builds.holds(dag.tables[key], is_named=key in tables)
    return holds


class _Builds:
    """What the builds of each table say about one date."""

    def __init__(self, dag: Dag, graph: Graph, evidence: Evidence, when: When) -> None:
        self.graph, self.when = graph, when
        self.built = {
            key: [build for build in history if build.status == "built"]
            for key, history in Changes(graph, evidence.builds).by_table.items()
        }
        strong = (r for r in dag.rules.values() if r.strength == "strong" and r.template != UNIT_TEST)
        self.guarded = {key for rule in strong for key in rule.guards}
        self.checked_at: dict[str | None, datetime] = {}  # when a rule last saw the table's rows of this date
        self.hourly = {key for key, table in dag.tables.items() if table.meta.get("grain") == "hour"}
        for check in sorted(evidence.checks):
            if (rule := dag.rules.get(check.rule_key)) and rule.table_id and check.grain:
                self.hourly.update([rule.table_id] if check.grain == "hour" else ())
                if (check.day == when.bizdate or when.cyctime) and rule.strength == "strong":
                    self.checked_at[rule.table_id] = check.checked_at
        self.hourly |= {key for key, history in self.built.items() if is_built_hourly(history)}

    def holds(self, table: Table, is_named: bool) -> Iterator[Hold]:
        if not (history := self.built.get(table.id)):
            if is_named and table.id not in self.guarded and table.kind == "source":
                yield Hold(
                    "unchecked", "it has no strong rule to say that its rows are there", None, table.id
                )
            elif is_named and table.id not in self.guarded and self.graph.is_built(table.id):
                yield Hold("unbuilt", "dqc has not seen it built", None, table.id)
        elif table.materialized == "view" or table.kind == "seed":
            if table.is_bound and (newer := self._made_anew(table, history[-1])):
                yield Hold("stale", f"it was dropped when {newer[0]} was made anew", None, table.id)
        elif own := self._holding_the_date(table, history):
            if newer := self._newer_parents(table, own[-1]):
                yield Hold("stale", f"it was built before {newer[0]} was built again", None, table.id)
        elif table.id not in self.checked_at:
            yield Hold("unbuilt", "its last build does not hold this date", None, table.id)

    def _is_for_the_date(self, build: Build) -> bool:
        when = self.when
        if build.cyctime and when.cyctime and build.table_id in self.hourly:
            return hour_of(build.cyctime) == hour_of(when.cyctime)
        if build.cyctime and build.table_id in self.hourly:
            return (build.cyctime - USUAL_LAG).date() == when.bizdate
        return build.bizdate == when.bizdate

    def _holding_the_date(self, table: Table, history: list[Build]) -> list[Build]:
        """The builds that wrote the date, since the last one that replaced it with another."""
        own: list[Build] = []
        for build in (build for build in history if build.rewrote != "none"):
            if not self.when.bizdate or self._is_for_the_date(build):
                own.append(build)
            elif not build.is_dated:
                own += [build] if own or self._is_late_enough(table, build, self.when.bizdate) else []
            elif build.rewrote == "all" and build.bizdate:
                own.clear()
        return own

    def _is_late_enough(self, table: Table, build: Build, day: date) -> bool:
        """A build that ignores the date holds it only if it ran once the tables above had it."""
        if (build.bizdate or build.changed_at.date()) >= day:
            return True
        above = self.graph.above([table.id])
        arrivals = [self.checked_at[key] for key in above if key in self.checked_at]
        for key in above:
            arrivals += (
                b.changed_at for b in self.built.get(key, ()) if b.is_dated and self._is_for_the_date(b)
            )
        return all(at <= build.changed_at for at in arrivals)

    def _made_anew(self, view: Table, own: Build) -> list[str]:
        """The tables under a view that dbt has dropped and created since, as it does on a full refresh."""
        return sorted(
            self.graph.tables[key].name
            for key in self.graph.shown_by(view.id)
            for build in self.built.get(key, ())
            if build.changed_at > own.changed_at
            and (kind := (build.definition or "").partition(" ")[0])
            and (
                kind in ("table", "view") or (kind == "incremental" and build.is_dated and not build.bizdate)
            )
        )

    def _newer_parents(self, table: Table, own: Build) -> list[str]:
        parents = {key for parent in table.parents for key in self.graph.shown_by(parent)}
        return sorted(
            self.graph.tables[key].name
            for key in parents
            for build in self.built.get(key, ())
            if build.changed_at > own.changed_at
            and build.rewrote != "none"
            and (self._is_for_the_date(build) or not (self.when.bizdate and (build.bizdate or own.is_dated)))
        )
