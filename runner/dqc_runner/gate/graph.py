"""Walks over the DAG."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from functools import cached_property

from dqc_runner.model import Exposure, Rule, Table


class Graph:
    def __init__(self, tables: Mapping[str, Table]) -> None:
        self.tables = tables
        self._parents = {table.id: table.parents for table in tables.values()}

    @cached_property
    def _children(self) -> Mapping[str, Sequence[str]]:
        children = defaultdict(list)
        for table in self.tables.values():
            for parent in table.parents:
                children[parent].append(table.id)
        return children

    def above(self, ids: Iterable[str]) -> set[str]:
        return _reach(ids, self._parents)

    def below(self, ids: Iterable[str]) -> set[str]:
        return _reach(ids, self._children)

    def behind(self, rules: Iterable[Rule]) -> set[str]:
        """The tables that wait on these rules: all below what they guard."""
        plain: set[str] = set()
        found: set[str] = set()
        for rule in rules:
            if len(rule.parents) > 1:
                # It cannot be judged until all that it reads is built, so it never holds those back.
                found |= self.below(rule.guards) - self.above(rule.parents) - set(rule.parents)
            else:
                plain.update(rule.guards)
        return found | self.below(plain)

    def exposed(self, exposures: Iterable[Exposure], broken: Set[str]) -> tuple[Exposure, ...]:
        """The exposures at or below these tables, each with those that reach it as its parents."""
        reached = (
            (each, broken & {*each.parents, *self.above(each.parents)}) for each in exposures if broken
        )
        return tuple(replace(each, parents=tuple(sorted(causes))) for each, causes in reached if causes)

    def inputs(self, ids: Iterable[str]) -> set[str]:
        """The sources that these tables read with no stored table between, and the views on the way."""
        shown = {key for table in ids for parent in self._parents[table] for key in self.shown_by(parent)}
        return {key for key in shown if not all(map(self.is_built, self.shown_by(key)))}

    def shown_by(self, table_id: str) -> set[str]:
        """The table, and if it is a view or ephemeral, what is under it."""
        return {table_id, *_reach([table_id], self._views)} if table_id in self._views else {table_id}

    def reads(self, rule: Rule) -> set[str]:
        return {key for parent in rule.parents for key in self.shown_by(parent)}

    def whole_above(self, table_id: str) -> set[str]:
        """Its parents that each build replaces whole, and theirs in turn."""
        return _reach([table_id], self._whole_parents)

    @cached_property
    def _views(self) -> Mapping[str, Sequence[str]]:
        return {t.id: t.parents for t in self.tables.values() if t.materialized in ("view", "ephemeral")}

    @cached_property
    def _whole_parents(self) -> Mapping[str, Sequence[str]]:
        return {
            t.id: [key for key in t.parents if not self.tables[key].adds_rows] for t in self.tables.values()
        }

    def is_built(self, table_id: str) -> bool:
        """Whether dbt builds it, unlike a source or an ephemeral model."""
        table = self.tables.get(table_id)
        return table is not None and table.kind != "source" and table.materialized != "ephemeral"

    def names(self, ids: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(self.tables[table_id].name for table_id in ids if self.is_built(table_id)))


def _reach(starts: Iterable[str], edges: Mapping[str, Sequence[str]]) -> set[str]:
    found: set[str] = set()
    waiting = list(starts)
    while waiting:
        for neighbour in edges.get(waiting.pop(), ()):
            if neighbour not in found:
                found.add(neighbour)
                waiting.append(neighbour)
    return found
