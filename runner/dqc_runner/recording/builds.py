"""dbt's attempts at nodes, as the ledger and an outcome hold them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

from dqc_runner.dbt.run_results import Attempt
from dqc_runner.gate.graph import Graph
from dqc_runner.ledger.records import Build, Rewrote
from dqc_runner.model import AUDITED, Dag, FailedBuild, Table, When, digest


@dataclass
class Builds:
    """Works out which dates each of a run's builds rewrote."""

    dag: Dag
    when: When
    full_refresh: bool
    earlier: Iterable[Build]  # at least each table's last

    @cached_property
    def _last(self) -> dict[str, Build]:
        ended = sorted((b for b in self.earlier if b.status != "started"), key=lambda build: build.changed_at)
        tables = self.dag.tables
        return {
            b.table_id: b
            for b in ended
            if b.table_id in tables and (b.place or "") == tables[b.table_id].place
        }

    def started(self, table_ids: Iterable[str], at: datetime) -> list[Build]:
        """A kill may leave these standing. Until dbt says otherwise, each does what it did last time."""
        builds: list[Build] = []
        for table in map(self.dag.tables.__getitem__, table_ids):
            last = self._last.get(table.id)
            code = (last.definition or "").rpartition(" ")[2] if last and last.rewrote != "all" else ""
            build = Build(at, table.id, "started", self.when.bizdate, self.when.cyctime)
            builds += self._filed(table, build, code, is_dated=bool(last and last.is_dated is not False))
        return builds

    def ended(self, attempts: Mapping[str, Attempt]) -> list[Build]:
        builds: list[Build] = []
        for table_id, attempt in attempts.items():
            if table := self.dag.tables.get(table_id):
                build = Build(
                    attempt.ended_at,
                    table_id,
                    "rejected" if attempt.is_rejected else "failed" if attempt.error else "built",
                    self.when.bizdate,
                    self.when.cyctime,
                    attempt.error,
                )
                is_dated = self._is_dated(table, attempts)
                if attempt.is_untouched:
                    builds.append(build._replace(rewrote="none", is_dated=is_dated, place=table.place))
                    continue
                if table.materialized == AUDITED:
                    kind = "table" if attempt.is_new and not attempt.by_partition else AUDITED
                    table = replace(table, adds_rows=attempt.by_partition, materialized=kind)
                builds += self._filed(table, build, digest(attempt.sql), is_dated)
        return builds

    def _filed(self, table: Table, build: Build, code: str, is_dated: bool) -> Iterator[Build]:
        definition, last = f"{table.materialized[:64]} {table.definition} {code}", self._last.get(table.id)
        was = last and last.definition
        rewrote: Rewrote = "all"
        if table.definition and was == definition:
            rewrote = "none"
        elif (
            table.adds_rows
            and is_dated
            and not self.full_refresh
            and (table.materialized == AUDITED or (was or definition).startswith(f"{table.materialized} "))
        ):
            rewrote = "date"
        build = build._replace(rewrote=rewrote, is_dated=is_dated, definition=definition, place=table.place)
        yield build
        if rewrote == "date" and build.bizdate:
            days = (build.bizdate - timedelta(days=back + 1) for back in range(_lookback(table)))
            yield from (build._replace(bizdate=day, cyctime=None) for day in days)
        if self.full_refresh and table.adds_rows and build.bizdate:  # its failure, too, is every date's
            yield build._replace(bizdate=None, cyctime=None)

    def _is_dated(self, table: Table, attempts: Mapping[str, Attempt]) -> bool:
        """Whether its SQL is for the run's date, or it reads a parent that holds only that date."""
        day = self.when.bizdate
        spellings = [f"{day:%Y{mark}%m{mark}%d}" for mark in ("", "-", "/")] if day else []

        def by_itself(key: str) -> bool:
            if attempt := attempts.get(key):
                unknown = attempt.sql is None and self.dag.tables[key].adds_rows
                # An audit reads the date, whatever its model does.
                is_audited = self.dag.tables[key].materialized == AUDITED
                is_known = attempt.by_partition if is_audited else attempt.read_date
                return is_known or unknown or any(each in (attempt.sql or "") for each in spellings)
            return key in self._last and bool(self._last[key].is_dated)

        if not day or by_itself(table.id):
            return bool(day)
        adds_rows = table.adds_rows and table.materialized != AUDITED
        return adds_rows and any(map(by_itself, self._graph.whole_above(table.id)))

    @cached_property
    def _graph(self) -> Graph:
        return Graph(self.dag.tables)


def _lookback(table: Table) -> int:
    """How many days before its date each build writes again. The manifest's reader has checked it."""
    return int(table.meta.get("lookback") or 0)


def failures_from(dag: Dag, attempts: Mapping[str, Attempt]) -> list[FailedBuild]:
    """Tables that failed to build, and the user's hooks and functions that did."""
    return [
        FailedBuild(
            key,
            dag.tables[key].name if key in dag.tables else key.rpartition(".")[2],
            attempt.error,
            is_rejected=attempt.is_rejected,
        )
        for key, attempt in attempts.items()
        if attempt.error
    ]
