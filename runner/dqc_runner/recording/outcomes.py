"""From results to an outcome: what is waived, and what is held back."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from dqc_runner.dbt.run_results import Attempt
from dqc_runner.gate.graph import Graph
from dqc_runner.gate.waivers import Waivers
from dqc_runner.ledger.results import filing_day
from dqc_runner.model import PASSING, Dag, FailedBuild, Outcome, Result, When
from dqc_runner.recording.builds import failures_from
from dqc_runner.settings import Settings


def conclude(
    settings: Settings,
    dag: Dag,
    when: When,
    results: Iterable[Result],
    waivers: Waivers,
    attempts: Mapping[str, Attempt] | None = None,
    also_held: Iterable[str] = (),
    failed_earlier: Iterable[FailedBuild] = (),
) -> Outcome:
    results, attempts = tuple(results), attempts or {}
    outcome = Outcome(
        settings.profile.target,
        when.bizdate,
        when.cyctime,
        results,
        (*failed_earlier, *failures_from(dag, attempts)),
        built=frozenset(key for key, attempt in attempts.items() if not attempt.error),
        waived=waived_rules(results, when, waivers),
        tables=dag.tables,
        options=settings.same_place,
    )
    graph = Graph(dag.tables)
    held = graph.behind({result.rule.key: result.rule for result in outcome.blocking}.values())
    held |= graph.below(build.table_id for build in outcome.failed_builds) | set(also_held)
    broken = {key for result in outcome.blocking if result.verdict != "skipped" for key in result.rule.guards}
    broken |= {build.table_id for build in outcome.failed_builds}
    return replace(
        outcome, blocked=graph.names(held), exposures=graph.exposed(dag.exposures.values(), broken)
    )


def waived_rules(results: Iterable[Result], when: When, waivers: Waivers) -> frozenset[str]:
    """A rule counts as waived when the worst that it found is."""
    by_rule = defaultdict(list)
    for result in results:
        if waivers.of(result.rule.key):
            by_rule[result.rule.key].append(result)

    def is_waived(result: Result) -> bool:
        day, runs = filing_day(result, when.bizdate), [when.cyctime or result.cyctime]
        return waivers.covering(result.rule.key, day, runs, result.partition, result.empty) is not None

    def worst(own: list[Result]) -> list[Result]:
        return [r for r in own if r.verdict not in PASSING] or [r for r in own if r.verdict != "pass"] or own

    return frozenset(key for key, own in by_rule.items() if all(map(is_waived, worst(own))))
