"""Split a run into dbt invocations, so that no model is built before the rules above it have passed.

`dbt build` puts a test before a model only if the model lies below all that the test reads. Whatever else
a rule holds back waits for the next invocation. Most runs have no such rule, and take one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Set
from dataclasses import dataclass, replace

from dqc_runner.gate.graph import Graph
from dqc_runner.model import AUDITED, UNIT_TEST, Rule


@dataclass(frozen=True)
class Wave:
    tables: frozenset[str]
    rules: tuple[Rule, ...]


def needed_rules(
    graph: Graph, tables: Set[str], rules: Iterable[Rule], not_passing: Set[str], weak_too: bool
) -> list[Rule]:
    """The rules to judge before `tables` are built, whether or not they were selected."""
    upstream, inputs = graph.above(tables), graph.inputs(tables)

    def is_needed(rule: Rule) -> bool:
        if rule.template == UNIT_TEST:
            return rule.key in not_passing and rule.table_id in upstream
        if not inputs.isdisjoint(rule.guards):  # it may have been reloaded since it passed
            return rule.strength == "strong" or weak_too
        is_due = rule.key in not_passing or not tables.isdisjoint(graph.reads(rule))
        return rule.strength == "strong" and is_due and not upstream.isdisjoint(rule.guards)

    return list(filter(is_needed, rules))


def unreachable(
    graph: Graph,
    tables: Set[str],
    rules: Collection[Rule],
    breached: Iterable[Rule],
    broken: Set[str],
    waived: Set[str],
) -> tuple[set[str], list[Rule]]:
    """The tables held back by `breached` rules and `broken` builds, and the `rules` that now cannot run.

    `tables` are those still to build. A strong rule that cannot run holds back its own descendants in turn.
    """
    holding = list(breached)
    below_broken = graph.below(broken)
    while True:
        unsound = {
            rule.table_id for rule in holding if rule.template == UNIT_TEST and rule.table_id in tables
        }
        held = graph.behind(holding) | below_broken | set(filter(None, unsound))
        # dbt also skips the tests of a table that it was not going to build, such as an ephemeral one.
        missing = held | broken
        stranded = [rule for rule in rules if not missing.isdisjoint(rule.parents)]
        known = {rule.key for rule in holding}
        more = [rule for rule in stranded if _holds(rule, waived) and rule.key not in known]
        if not more:
            return held, stranded
        holding += more


def next_wave(graph: Graph, tables: Set[str], rules: Collection[Rule], waived: Set[str]) -> Wave:
    """As much of what is left as may go into one invocation."""
    wave = _wave(graph, tables, rules, waived, frozenset())
    if wave.tables or wave.rules:
        return wave
    # Rules that each read what another holds back. As in `dbt build`, what they read is built first.
    knot = [rule for rule in rules if _holds(rule, waived) and len(rule.parents) > 1]
    read = {key for rule in knot for key in rule.parents}
    wave = _wave(graph, tables, rules, waived, read | graph.above(read))
    return wave if wave.tables or wave.rules else Wave(frozenset(), tuple(knot))


def _wave(graph: Graph, tables: Set[str], rules: Collection[Rule], waived: Set[str], free: Set[str]) -> Wave:
    """`free` tables wait for no rule that reads several."""
    waiting: set[str] = set()
    for rule in rules:
        if _holds(rule, waived) and (rule.node_id is None or len(rule.parents) > 1):
            behind = graph.behind([rule]) & tables
            if behind and rule.node_id:
                first, *others = (graph.below([parent]) for parent in rule.parents)
                behind -= first.intersection(*others) | free
            waiting |= behind
    waiting = (waiting | graph.below(waiting)) & tables
    ready = tuple(
        rule for rule in rules if (waiting if rule.node_id else tables).isdisjoint(graph.reads(rule))
    )
    return Wave(frozenset(tables - waiting), ready)


def audit_order(graph: Graph, tables: Set[str], rules: Iterable[Rule]) -> dict[str, list[str]]:
    """For each audited model, the other tables that its strong rules read and that can be built before it."""
    known, order = dict(graph.tables), defaultdict(list)
    for rule in (rule for rule in rules if rule.strength == "strong" and len(rule.parents) > 1):
        for key in (key for key in rule.guards if key in tables and known[key].materialized == AUDITED):
            for other in sorted(graph.reads(rule) & tables - {key}):
                now = Graph(known)
                if key not in now.above([other]) and other not in now.above([key]):
                    known[key] = replace(known[key], parents=(*known[key].parents, other))
                    order[key].append(other)
    return dict(order)


def _holds(rule: Rule, waived: Set[str]) -> bool:
    return rule.strength == "strong" and rule.key not in waived
