"""Ask whether models may run, or tables may be read. It starts no dbt, and imports nothing slow."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from dqc_runner.dbt.rule_files import edited_tables
from dqc_runner.errors import DqcError
from dqc_runner.gate.graph import Graph
from dqc_runner.gate.holds import find_holds, held_back, holds_above
from dqc_runner.gate.names import tables_named, unknown_name
from dqc_runner.gate.ready import holds_on
from dqc_runner.gate.rules import BREACHES, Hold
from dqc_runner.gate.waivers import Waivers
from dqc_runner.ledger.dags import known_targets
from dqc_runner.ledger.engine import open_ledger, reading
from dqc_runner.model import Dag, When, utc_now
from dqc_runner.places import variant_of
from dqc_runner.recording import unrecorded
from dqc_runner.recording.evidence import evidence_for, stored_dags
from dqc_runner.settings import Settings

_LONGEST_PAUSE_SECONDS = 10


@dataclass(frozen=True)
class Answer:
    target: str
    when: When
    models: tuple[str, ...]
    holds: tuple[Hold, ...]
    dag: Dag
    blocked: tuple[str, ...] = ()  # those of `models` that may not run
    taken: tuple[str, ...] = ()  # who has acknowledged the holds, in words
    own: tuple[Hold, ...] = ()  # breaches of `models` themselves, which hold back only what is below
    is_to_read: bool = False  # the question was `ready`

    @property
    def open(self) -> bool:
        return not self.holds

    def __bool__(self) -> bool:
        return self.open  # so that `if gate(...)` cannot be true for a closed gate


def ask(settings: Settings, models: Sequence[str], wait: float = 0, *, to_read: bool = False) -> Answer:
    """May `models` run, or be read? With `wait`, ask again for that many seconds while it is no."""
    if not models:
        raise DqcError(f"Name at least one {'table or exposure' if to_read else 'model'}.")
    when = settings.period.when
    engine = open_ledger(settings.load_config(validate=False), create=False)
    if unrecorded.waiting(settings.project.root):
        from dqc_runner.recording.session import catch_up  # slow to import, and seldom needed

        catch_up(engine, settings.load_config())
    deadline, pause = time.monotonic() + wait, 0.5
    while True:
        with reading(engine) as connection:
            answer = replace(_answer(connection, settings, when, models, to_read), is_to_read=to_read)
        left = deadline - time.monotonic()
        if answer.open or left <= 0:
            return answer
        time.sleep(min(pause, left))
        pause = min(pause * 1.3, _LONGEST_PAUSE_SECONDS)


def _answer(
    connection: Connection, settings: Settings, when: When, names: Sequence[str], to_read: bool
) -> Answer:
    target = settings.profile.target
    if not (dags := stored_dags(connection, settings)):
        others = ", ".join(known for known in known_targets(connection) if known != target)
        message = f"dqc has checked nothing in the target {target}" + (
            f", only in {others}" if others else ""
        )
        return Answer(
            target, when, tuple(names), (Hold("unchecked", message),), Dag("", {}, {}), tuple(names)
        )
    dag = dags[0]
    asked = {label: ids for name in names for label, ids in _named(dag, name, to_read).items()}
    graph, models = Graph(dag.tables), {key for ids in asked.values() for key in ids}
    upstream, find = graph.above(models), holds_on if to_read else holds_above
    # A rule goes stale with any table that it reads, upstream or not.
    shared = {key for rule in dag.rules.values() if len(rule.parents) > 1 for key in graph.reads(rule)}
    evidence = evidence_for(connection, target, when, models | upstream | shared)
    holds = find(dag, evidence, when, models)
    for other in dags[1:]:  # without --vars that say which, a breach in any place counts
        there = find(other, evidence, when, models)
        holds += [hold for hold in there if hold.reason in BREACHES and hold not in holds]
    if dag.variants and (variant := variant_of(settings.options.vars)) and variant not in dag.variants:
        holds.append(Hold("unchecked", "dqc has not run with these --vars, which may name other tables"))
    holds += _edited(settings, dag, Waivers(evidence.waivers), upstream | models if to_read else upstream)

    held = models if holds else set()
    if len(asked) > 1 and all(hold.rule or hold.table_id for hold in holds):
        faulty = {key for hold in holds for key in hold.tables}
        held = faulty | graph.below(faulty) if to_read else held_back(graph, holds)
    blocked = tuple(label for label, ids in asked.items() if not held.isdisjoint(ids))
    own = (h for h in find_holds(dag, evidence, when, models) if h.reason in BREACHES and h not in holds)
    taken = _taken(connection, target, when, holds)
    return Answer(
        target, when, tuple(asked), tuple(holds), dag, blocked, taken, () if to_read else tuple(own)
    )


def _named(dag: Dag, name: str, to_read: bool) -> dict[str, tuple[str, ...]]:
    """The ids of the tables that a name stands for. One that a table and an exposure share means both."""
    found: dict[str, tuple[str, ...]] = {}
    exposures = dag.exposures.values() if to_read else ()
    for table in tables_named(dag, name):
        found[table.name] = (*found.get(table.name, ()), table.id)
    for exposure in exposures:
        if name.strip().casefold().removeprefix("exposure:") in (
            exposure.name.casefold(),
            exposure.id.casefold(),
        ):
            if not exposure.parents:
                raise DqcError(f"The exposure {exposure.name} reads no table. List them in its depends_on.")
            found[exposure.name] = (*found.get(exposure.name, ()), *exposure.parents)
    if not found:
        known = [*(table.name for table in dag.tables.values()), *(each.name for each in exposures)]
        raise unknown_name("table or exposure" if to_read else "model", name, known)
    return found


def _taken(connection: Connection, target: str, when: When, holds: Sequence[Hold]) -> tuple[str, ...]:
    keys = {hold.rule.key if hold.rule else hold.table_id for hold in holds if hold.reason in BREACHES}
    if not keys:
        return ()
    from dqc_runner.alerts import open_incidents  # slow to import

    said = (
        f"{found.table or found.rule}: {taken}"
        for incident in open_incidents(connection, target)
        if (found := incident.finding).key in keys
        and (not found.slot or str(when.bizdate) in (found.day, found.bizdate or "None"))
        and (taken := incident.taken(utc_now()))
    )
    return tuple(dict.fromkeys(said))


def _edited(settings: Settings, dag: Dag, waivers: Waivers, upstream: set[str]) -> Iterator[Hold]:
    when = settings.period.when
    for table_id, path in edited_tables(settings.project.root, dag, upstream).items():
        own = [rule for rule in dag.rules.values() if rule.table_id == table_id and rule.strength == "strong"]
        if not own or not all(waivers.covering(rule.key, when.bizdate, [when.cyctime], None) for rule in own):
            yield Hold(
                "edited", f"a rule in {path} was added or edited after the last check", table_id=table_id
            )
