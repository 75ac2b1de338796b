"""`dqc check`: judge rules, record and alert, and build nothing."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import chain

from dqc_runner.commands.backfill import each_date
from dqc_runner.judging.judge import Judge
from dqc_runner.judging.selection import judge_selected, selected_rules
from dqc_runner.judging.waiting import Patience
from dqc_runner.model import Outcome, When
from dqc_runner.progress import Progress
from dqc_runner.recording.early import Vigil
from dqc_runner.recording.outcomes import conclude
from dqc_runner.recording.session import Session, new_run_id, session
from dqc_runner.settings import Settings


def check(
    settings: Settings, progress: Progress | None = None, *, keep_going: bool = False, wait: float = 0
) -> Iterator[Outcome]:
    with (
        session(settings, progress, needs_dbt=True) as opened,
        Judge(opened.start_dbt(), opened.config, opened.progress) as judge,
        Vigil(opened) as vigil,
    ):
        patience = Patience(opened.dbt, opened.progress, wait)
        yield from each_date(opened, partial(_check_date, opened, judge, vigil, patience), keep_going)


def _check_date(opened: Session, judge: Judge, vigil: Vigil, patience: Patience, when: When) -> Outcome:
    if patience.is_left:
        dag, variables = opened.parse(when), opened.settings.period.as_vars(when)
        rules = selected_rules(opened.dbt, opened.dbt.parse(variables), dag, opened.dbt.selected(variables))
        patience.wait_for(rules, when, opened.waivers())
    run_id, dag, waivers = new_run_id(), opened.parse(when), opened.waivers()

    def record() -> Outcome:
        found = judge.finish(when)
        outcome = conclude(
            opened.settings, dag, when, chain(*found.results.values()), waivers, found.attempts
        )
        return opened.record(outcome, run_id, dag=dag, parsed_at=opened.dbt.parsed_at)

    try:
        judge_selected(judge, dag, when, partial(vigil.found, dag, when, run_id), patience.is_left, waivers)
    except BaseException:
        if when in judge.found and judge.found[when].results:
            run_id = new_run_id()  # so that what was stored early stays
            record()
        raise
    return record()
