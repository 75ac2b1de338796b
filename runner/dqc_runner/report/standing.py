"""Is the date's data usable? The gate's holds, traced to their first causes."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from dqc_runner.gate.graph import Graph
from dqc_runner.gate.holds import Hold, held_back
from dqc_runner.gate.rules import BREACHES
from dqc_runner.model import Dag, Exposure


@dataclass(frozen=True)
class Cause:
    """A table that closes the gate."""

    table_id: str
    table: str
    holds: Sequence[Hold]
    breach: bool
    lineage: Sequence[tuple[int, str]]  # what it holds back, as (depth, name) in the order of a tree
    exposures: Sequence[Exposure]


def causes(dag: Dag, holds: Sequence[Hold]) -> list[Cause]:
    """Breaches first, and of those the one that holds back most."""
    graph = Graph(dag.tables)
    behind = held_back(graph, holds)
    by_table: dict[str, list[Hold]] = defaultdict(list)
    for hold in sorted(holds, key=lambda hold: hold.reason not in BREACHES):
        for table_id in hold.tables:
            # That a held-back table was not checked is an effect, not a cause.
            if hold.reason in BREACHES or table_id not in behind:
                by_table[table_id].append(hold)
    children: dict[str, list[str]] = defaultdict(list)
    for table in sorted(dag.tables.values(), key=lambda table: table.name):
        for parent in table.parents:
            children[parent].append(table.id)
    found = []
    for table_id, own in by_table.items():
        tree = _tree(table_id, held_back(graph, own), children)
        lineage = [(depth, dag.tables[each].name) for depth, each in tree]
        exposures = graph.exposed(dag.exposures.values(), {table_id})
        found.append(
            Cause(table_id, dag.tables[table_id].name, own, own[0].reason in BREACHES, lineage, exposures)
        )
    return sorted(found, key=lambda cause: (not cause.breach, -len(cause.lineage), cause.table))


def _tree(root: str, held: Collection[str], children: dict[str, list[str]]) -> list[tuple[int, str]]:
    """Each held table once, under its nearest parent."""
    branches: dict[str, list[str]] = {root: []}
    waiting = deque([root])
    while waiting:
        parent = waiting.popleft()
        for child in children.get(parent, ()):
            if child in held and child not in branches:
                branches[parent].append(child)
                branches[child] = []
                waiting.append(child)
    branches[root] += sorted(set(held) - branches.keys())  # held by a rule that reads two tables
    order, stack = [], [(0, root)]
    while stack:
        depth, table_id = stack.pop()
        order.append((depth, table_id))
        stack += [(depth + 1, child) for child in reversed(branches.get(table_id, ()))]
    return order[1:]
