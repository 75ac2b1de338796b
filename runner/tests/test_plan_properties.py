"""The plan of a run, against `dbt build` at its worst."""

from hypothesis import given, settings
from hypothesis import strategies as st

from dqc_runner.gate.graph import Graph
from dqc_runner.gate.plan import next_wave, unreachable
from dqc_runner.model import Dag, Rule, Table

quick = settings(max_examples=300, derandomize=True, deadline=None, database=None)


@st.composite
def dags(draw):
    names = [f"t{number}" for number in range(draw(st.integers(2, 6)))]
    tables = {
        name: Table(name, name, "model", tuple(other for other in names[:index] if draw(st.booleans())))
        for index, name in enumerate(names)
    }
    rules = {}
    for number in range(draw(st.integers(1, 4))):
        reads = draw(st.lists(st.sampled_from(names), min_size=1, max_size=2, unique=True))
        strength = draw(st.sampled_from(["strong", "strong", "weak"]))
        key = f"rule{number}"
        rules[key] = Rule(
            key, key, reads[0], reads[0], "row_count", strength, "now", parents=tuple(reads), node_id=key
        )
    return Dag("shop", tables, rules)


def is_above(dag, upper, lower):
    return any(parent == upper or is_above(dag, upper, parent) for parent in dag.tables[lower].parents)


def waits_on(dag, model, rule):
    feeds_it = any(model == parent or is_above(dag, model, parent) for parent in rule.parents)
    return rule.strength == "strong" and is_above(dag, rule.table_id, model) and not feeds_it


def is_knot(dag, rule, model):
    """Two rules that each read several tables may wait for each other. What they read is then built first."""
    others = [
        r for r in dag.rules.values() if r is not rule and r.strength == "strong" and len(r.parents) > 1
    ]
    read = (parent for other in others for parent in other.parents)
    return len(rule.parents) > 1 and any(model == key or is_above(dag, model, key) for key in read)


@quick
@given(dag=dags(), data=st.data())
def test_a_run_builds_all_that_it_may_and_nothing_too_early(dag, data):
    bad = data.draw(st.sets(st.sampled_from([*dag.rules, *dag.tables]), max_size=2))
    graph, tables, rules = Graph(dag.tables), set(dag.tables), dict(dag.rules)
    built, judged, waves, knotted = set(), set(), 0, False

    while tables or rules:
        wave, waves = next_wave(graph, tables, rules.values(), set()), waves + 1
        assert waves < 30
        knotted |= any(parent in tables - wave.tables for rule in wave.rules for parent in rule.parents)
        # As `dbt build` does at its worst: a test goes first only for a model below all that it reads.
        stopped = set()
        for name in [*sorted(wave.tables), None]:
            for rule in wave.rules:
                is_due = name is None or all(is_above(dag, parent, name) for parent in rule.parents)
                if is_due and stopped.isdisjoint(rule.parents):
                    judged.add(rule.key)
            failed = [r for r in wave.rules if r.key in bad & judged and r.strength == "strong"]
            if name is None:
                break
            if any(is_above(dag, upper, name) for upper in stopped) or any(
                all(is_above(dag, parent, name) for parent in rule.parents) for rule in failed
            ):
                stopped.add(name)
                continue
            early = [r for r in dag.rules.values() if waits_on(dag, name, r) and r.key not in judged - bad]
            assert all(is_knot(dag, rule, name) and rule.key not in judged for rule in early)
            built.add(name)
            stopped |= {name} & bad

        tables -= built
        rules = {key: rule for key, rule in rules.items() if key not in judged}
        breached = [r for r in dag.rules.values() if r.strength == "strong" and r.key in bad & judged]
        held, stranded = unreachable(graph, tables, rules.values(), breached, bad & built, set())
        tables -= held
        rules = {key: rule for key, rule in rules.items() if rule not in stranded}

    for name in dag.tables.keys() - built:
        is_held = any(waits_on(dag, name, r) and r.key not in judged - bad for r in dag.rules.values())
        assert is_held or any(is_above(dag, upper, name) and upper not in built - bad for upper in dag.tables)
    if not bad and all(len(rule.parents) == 1 for rule in dag.rules.values()):
        assert (waves, knotted) == (1, False)
