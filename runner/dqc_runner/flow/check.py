"""`dqc check`: judge rules, record and alert, and build nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain

from dqc_runner.dbt.run_results import RunResults
from dqc_runner.dbt.selectors import exactly, without_ours
from dqc_runner.dbt.settings import Settings
from dqc_runner.errors import DqcError
from dqc_runner.flow import indicators
from dqc_runner.flow.backfill import each_date
from dqc_runner.flow.execute import Execution, closing_at_once
from dqc_runner.flow.operation import judge_at_once
from dqc_runner.flow.outcomes import conclude
from dqc_runner.flow.progress import Progress
from dqc_runner.flow.route import bound_to_vars, note_selection, prefers_operation, suits_a_range
from dqc_runner.flow.session import Session, new_run_id, session
from dqc_runner.model import Dag, Outcome, Rule, When, utc_now

_DATES_A_START = 92  # bounds dbt's memory, and the work that a kill loses


def check(
    settings: Settings, progress: Progress | None = None, *, keep_going: bool = False
) -> Iterator[Outcome]:
    with session(settings, progress) as opened:
        judge = _Range(opened).judge if suits_a_range(settings) else _judge
        yield from each_date(opened, lambda when: _check_date(opened, when, judge), keep_going)


def nothing_to_check(settings: Settings) -> DqcError:
    if selection := settings.words("select", "exclude", "selector"):
        return DqcError(f"`{' '.join(selection)}` selects no rule, so nothing was checked. See `dqc rules`.")
    return DqcError("The project has no rules, so nothing was checked. Add some to schema.yml.")


def _check_date(
    opened: Session, when: When, judge: Callable[[Execution, When, Dag | None], RunResults]
) -> Outcome:
    settings, run_id, began = opened.settings, new_run_id(), utc_now()
    on_breach = closing_at_once(opened, when, run_id)
    execution = Execution(opened.dbt, opened.progress, settings.date_vars(when), on_breach=on_breach)
    known, waivers = opened.known_dag(), opened.waivers()
    run = judge(execution, when, known)
    dag = opened.dag_of(execution.manifest, known)
    outside = _selected_indicators(execution, dag)
    if not (run.results or outside):
        raise nothing_to_check(settings)
    try:
        execution.retry(run)
        for result in indicators.judge(settings, opened.config, outside, when):
            run.results.setdefault(result.rule.key, []).append(result)
    finally:
        outcome = conclude(settings, dag, when, chain(*run.results.values()), waivers)
        outcome = opened.record(outcome, run_id, dag=dag, parsed_at=execution.parsed_at or began)
    return outcome


def _selected_indicators(execution: Execution, dag: Dag) -> list[Rule]:
    rules = [rule for rule in dag.rules.values() if rule.node_id is None]
    if rules and execution.dbt.selection():  # `dbt test` does not say which tables it selected
        _, selected = execution.dbt.ls(execution.variables)
        return [rule for rule in rules if rule.table_id in selected]
    return rules


def _judge(execution: Execution, when: When, known: Dag | None) -> RunResults:
    settings = execution.dbt.settings
    execution.progress.stage("checking")
    if prefers_operation(settings, known):
        run = _by_operation(execution, when)
    else:
        run = execution.run("test", execution.dbt.selection())
    if settings.selects:
        note_selection(settings, [results[0].rule for results in run.results.values()])
    return run


class _Range:
    """Measures many dates in one start, and hands them out one by one."""

    def __init__(self, opened: Session) -> None:
        self.variables = opened.settings.date_vars(opened.settings.whens[0])
        opened.progress.stage("parsing the project")
        self.parsed_at = utc_now()
        self.manifest, selected = opened.dbt.selected(self.variables)
        self.together = (self.manifest.ours & selected) - bound_to_vars(
            self.manifest, opened.settings.whens[0]
        )
        self.singly = (self.manifest.rules_by_node.keys() & selected) - self.together
        self.ahead: dict[When, RunResults] = {}

    def judge(self, execution: Execution, when: When, known: Dag | None) -> RunResults:
        execution.known, execution.parsed_at = self.manifest, self.parsed_at
        if self.together and when not in self.ahead:
            whens = execution.dbt.settings.whens
            whens = whens[whens.index(when) :][:_DATES_A_START]
            execution.progress.stage(f"checking {whens[0].bizdate}..{whens[-1].bizdate}")
            _, self.ahead = judge_at_once(
                execution.dbt, whens, self.together, self.variables, store=True, known=self.manifest
            )
        run = self.ahead.pop(when, RunResults())
        if self.singly:
            execution.progress.stage("checking")
            execution.add_tests(run, exactly(self.manifest, self.singly))
        return run


def _by_operation(execution: Execution, when: When) -> RunResults:
    dbt, variables, run = execution.dbt, execution.variables, RunResults()
    if dbt.settings.selects:
        execution.known, selected = dbt.ls(variables)
        if ours := execution.known.ours & selected:
            run = judge_at_once(dbt, [when], ours, variables, store=True, known=execution.known)[1][when]
    else:
        execution.known, runs = judge_at_once(dbt, [when], None, variables, store=True)
        run, selected = runs[when], set(execution.known.rules_by_node)
    manifest = execution.known
    if ordinary := (manifest.rules_by_node.keys() - manifest.ours) & selected:
        execution.add_tests(run, without_ours(dbt.settings, manifest, ordinary))
    return run
