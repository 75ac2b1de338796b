"""`dqc run`: build and check, and hold back exactly what lies below a block."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from itertools import chain, filterfalse

from dqc_runner.commands.backfill import each_date
from dqc_runner.dbt.run_results import SKIPPED, RunResults
from dqc_runner.errors import DqcError
from dqc_runner.gate.graph import Graph
from dqc_runner.gate.holds import find_holds
from dqc_runner.gate.plan import Wave, needed_rules, next_wave, unreachable
from dqc_runner.gate.waivers import Waivers
from dqc_runner.judging.judge import Judge, Work
from dqc_runner.judging.selection import selected_builds, selected_rules
from dqc_runner.judging.waiting import Patience
from dqc_runner.ledger.builds import store_builds
from dqc_runner.ledger.dags import save_dag
from dqc_runner.ledger.engine import reading, transaction
from dqc_runner.ledger.records import Build
from dqc_runner.model import PASSING, FailedBuild, Outcome, Result, Rule, When, utc_now
from dqc_runner.package import PACKAGE
from dqc_runner.progress import Progress
from dqc_runner.recording.builds import Builds, failures_from
from dqc_runner.recording.early import Vigil
from dqc_runner.recording.evidence import evidence_for
from dqc_runner.recording.outcomes import conclude, waived_rules
from dqc_runner.recording.session import Session, new_run_id, session
from dqc_runner.settings import Settings


def run(
    settings: Settings,
    progress: Progress | None = None,
    *,
    keep_going: bool = False,
    resume: bool = False,
    wait: float = 0,
) -> Iterator[Outcome]:
    with (
        session(settings, progress, needs_dbt=True) as opened,
        Judge(opened.start_dbt(), opened.config, opened.progress) as judge,
        Vigil(opened) as vigil,
    ):
        if opened.settings.full_refresh and len(opened.settings.period.whens) > 1:
            raise DqcError(
                "--full-refresh, or DBT_FULL_REFRESH, would drop each date's work on the next."
                " Give it one date."
            )

        def job(when: When) -> Outcome | None:
            date_run = _DateRun(opened, judge, vigil, when)
            if resume and date_run.is_done:
                opened.progress.note(f"{when.bizdate}: built and passed already")
                return None
            if patience.is_left:
                patience.wait_for(date_run.rules_on_inputs(), when, date_run.waivers)
                date_run = _DateRun(opened, judge, vigil, when)  # the ledger may have changed meanwhile
            return date_run.finish()

        patience = Patience(opened.dbt, opened.progress, wait)
        yield from each_date(opened, job, keep_going)


class _DateRun:
    """One date: what is left to do, and what has been found."""

    def __init__(self, opened: Session, judge: Judge, vigil: Vigil, when: When) -> None:
        self.opened, self.judge, self.vigil, self.when = opened, judge, vigil, when
        self.dag = dag = opened.parse(when)
        with transaction(opened.engine) as connection:
            save_dag(connection, opened.target, dag, opened.dbt.parsed_at)
        variables = opened.settings.period.as_vars(when)
        manifest, self.selected = opened.dbt.parse(variables), opened.dbt.selected(variables)
        self.graph = Graph(dag.tables)
        self.run_id, self.began = new_run_id(), utc_now()
        found = judge.found.setdefault(when, RunResults())
        self.results, self.attempts = found.results, found.attempts
        self.held: set[str] = set()

        builds = selected_builds(opened.dbt, manifest, self.selected)
        # The package's own models and the user's functions go along, and hold nothing back.
        self.tables, self.extras = builds & dag.tables.keys(), builds - dag.tables.keys()
        with reading(opened.engine) as connection:
            evidence = evidence_for(connection, opened.target, when)
        self.waivers = Waivers(evidence.waivers)
        self.builds = Builds(dag, when, opened.settings.full_refresh, evidence.builds)
        holds = find_holds(dag, evidence, when)
        not_passing = {hold.rule.key for hold in holds if hold.rule}
        chosen = selected_rules(opened.dbt, manifest, dag, self.selected)
        needed = needed_rules(
            self.graph, self.tables, dag.rules.values(), not_passing, not opened.settings.options.exclude
        )
        self.rules = {rule.key: rule for rule in (*chosen, *needed)}
        self.early = {rule.key for rule in chosen if self._may_be_early(rule, not_passing)}
        self.early -= {rule.key for rule in needed}
        if not (self.tables or self.rules or self.extras & self.selected or opened.dbt.may_select_nothing):
            raise DqcError("The selection holds nothing to build or check. Try it with `dbt ls`.")

        concerned = self.graph.above(self.tables) | self.tables
        holds = [h for h in holds if not concerned.isdisjoint(h.tables)]
        self.failed_earlier = {
            hold.table_id: FailedBuild(
                hold.table_id, dag.tables[hold.table_id].name, hold.message, True, hold.reason == "rejected"
            )
            for hold in holds
            if not hold.rule and hold.table_id and hold.table_id not in self.tables
        }
        built = {
            b.table_id
            for b in evidence.builds
            if (b.bizdate, b.cyctime, b.place or "")
            == (when.bizdate, when.cyctime, b.table_id in dag.tables and dag.tables[b.table_id].place)
        }
        # A later date's build makes this one's results stale, and does not undo its work.
        own = evidence._replace(builds=[b for b in evidence.builds if b.bizdate in (None, when.bizdate)])
        self.is_done = (
            bool(self.tables) and self.tables <= built and not find_holds(dag, own, when, concerned)
        )

    def _may_be_early(self, rule: Rule, not_passing: Set[str]) -> bool:
        """dbt also selects a test for the other table that it reads, perhaps before its own has this date."""
        is_other = self.selected.isdisjoint(rule.guards) and not self.selected.isdisjoint(rule.parents)
        return is_other and (rule.key in not_passing or rule.strength != "strong")

    def rules_on_inputs(self) -> list[Rule]:
        """Those on the tables that this run neither builds nor feeds."""
        fed = self.tables | self.graph.below(self.tables)
        return [rule for rule in self.rules.values() if fed.isdisjoint(rule.parents)]

    def finish(self) -> Outcome:
        self._drop_unreachable()
        with transaction(self.opened.engine) as connection:
            store_builds(connection, self.opened.target, self.run_id, self._builds())
        try:
            while self.tables or self.rules or self.extras & self.selected:
                self._advance(next_wave(self.graph, self.tables, self.rules.values(), self._waived()))
                self._drop_unreachable()
        except BaseException:
            if self.results or self.attempts:  # under a new id, so that what this one stored early stays
                self.tables -= self.attempts.keys()
                self._record(new_run_id())
            raise
        return self._record(self.run_id)

    def _advance(self, wave: Wave) -> None:
        left = len(self.tables) + len(self.rules) + len(self.extras)
        if outside := [rule for rule in wave.rules if rule.node_id is None]:
            self.judge(Work(self.when, outside))  # an indicator's verdict may let more into this wave
        else:
            self.opened.progress.stage("building and checking")
            builds = wave.tables | self.extras
            work = Work(
                self.when,
                wave.rules,
                builds,
                self._waived(),
                self.waivers,
                self.tables,
                on_breach=self._on_breach,
            )
            self.extras &= self.judge(work).skipped - {n for n in self.extras if n.split(".")[1] == PACKAGE}
        self.tables -= self.attempts.keys()
        self.rules = {key: rule for key, rule in self.rules.items() if key not in self.results}
        for key in self.early & self.results.keys():
            if all(map(self._is_too_early, self.results[key])):
                rule = self.results.pop(key)[0].rule
                self.opened.progress.note(f"{rule.name} is left until {rule.table} has this date.")
        if len(self.tables) + len(self.rules) + len(self.extras) == left:
            causes = [failure.message for failure in failures_from(self.dag, self.attempts)]
            names = [*self.graph.names(wave.tables), *(rule.name for rule in wave.rules)]
            raise DqcError(" ".join([f"dbt did not run {', '.join(names[:5]) or 'anything'}.", *causes[-1:]]))

    def _is_too_early(self, result: Result) -> bool:
        return result.rule.key in self.early and (result.empty or result.verdict == "error")

    def _on_breach(self, results: Sequence[Result]) -> None:
        self.vigil.found(self.dag, self.when, self.run_id, list(filterfalse(self._is_too_early, results)))

    def _waived(self) -> frozenset[str]:
        when = self.when
        ahead = (key for key in self.rules if self.waivers.covering(key, when.bizdate, [when.cyctime], None))
        # An hour's waiver is known to apply only once the rule has said which day the hour is in.
        return waived_rules(chain(*self.results.values()), when, self.waivers).union(
            () if when.cyctime else ahead
        )

    def _drop_unreachable(self) -> None:
        waived = self._waived()
        breached = {
            result.rule.key: result.rule
            for result in chain(*self.results.values())
            if result.rule.strength == "strong"
            and result.verdict not in PASSING
            and result.rule.key not in waived
        }
        broken = {*self.failed_earlier, *(key for key, attempt in self.attempts.items() if attempt.error)}
        held, stranded = unreachable(
            self.graph, self.tables, self.rules.values(), breached.values(), broken, waived
        )
        self.held |= held & self.tables
        self.tables -= held
        for rule in stranded:
            del self.rules[rule.key]
            self.results[rule.key] = [Result(rule, "skipped", SKIPPED)]

    def _builds(self) -> list[Build]:
        return self.builds.started(self.tables, self.began) + self.builds.ended(self.attempts)

    def _record(self, run_id: str) -> Outcome:
        skipped = (r.rule.node_id for r in chain(*self.results.values()) if r.verdict == "skipped")
        self.judge.finish(self.when, [*sorted(self.held), *filter(None, skipped)])
        settings, results, earlier = self.opened.settings, chain(*self.results.values()), self.failed_earlier
        outcome = conclude(
            settings, self.dag, self.when, results, self.waivers, self.attempts, self.held, earlier.values()
        )
        return self.opened.record(outcome, run_id, self._builds())
