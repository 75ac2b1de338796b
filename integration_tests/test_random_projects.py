"""On random projects, dqc's commands agree with each other, with `dbt build`, and with plain SQL."""

import copy
import functools
import json
import shlex
import shutil
from collections import Counter
from dataclasses import dataclass

import pytest

from harness import Project, Run
from harness.random_files import set_up
from harness.random_project import EPHEMERAL, FEATURES, FLOORS, PREDICATES, SIMPLE, Plan
from harness.targets import more_seeds

# Between them these have every feature, and in 76745 a selected parent loses a key that its child holds.
# A change to the draws needs new seeds.
SEEDS = {"duckdb-1.11": (2525, 7760, 76745), "duckdb-1.7": (617,), "duckdb-1.12": (2751,)}
VERBS = ("check", "trial", "run")
PASSING = ("pass", "orange", "unjudged")
MEASURES = {
    "row_count": "count(*)",
    "null_count": "count(*) - count(amount)",
    "duplicate_count": "count(id) - count(distinct id)",
}


def rows_of(table, day):
    """A table as plain SQL. The warehouse has no ephemeral model, so that is spelt out."""
    if table.kind not in EPHEMERAL:
        return f"daily_{day}" if table.kind == "dated alias" else table.file
    first, *others = (rows_of(parent, day) for parent in table.parents)
    kept = [predicate(table.kind, table, day), *(f"id in (select id from {other})" for other in others)]
    return f"(select * from {first} where {' and '.join(kept)})"


def predicate(kind, table, day):
    return PREDICATES[kind][1].format(day=day, floor=FLOORS[table.package]) if kind in PREDICATES else "true"


def truth(cursor, rule, day):
    """A simple rule's verdict and value."""
    rows = f"{rows_of(rule.table, day)} where " + ("true" if rule.whole else f"dt = '{day}'")
    query = f"select {MEASURES[rule.template]} from {rows} and {predicate(rule.kind, rule.table, day)}"
    (value,) = cursor.execute(query).fetchone()
    if rule.template == "row_count":
        return "pass" if value else "red", value
    is_empty = not cursor.execute(f"select * from {rows}").fetchone()
    return "red" if value or is_empty else "pass", value


def data_read(cursor, rule, day):
    """The rows that a rule's verdict may rest on."""
    dates = "true" if rule.whole or rule.kind == "singular" else f"dt <= '{day}'"
    tables = (rows_of(table, day) for table in (rule.table, rule.other) if table)
    return [Counter(cursor.execute(f"select * from {rows} where {dates}").fetchall()) for rows in tables]


def outcomes(run):
    """By date: each rule's verdict and value, and the blocked list."""
    found = {}
    for outcome in map(json.loads, run.stdout.splitlines() if run.code in (0, 1) else ()):
        results = {result["rule"]: (result["verdict"], result["value"]) for result in outcome["results"]}
        assert len(results) == len(outcome["results"]), f"a rule has two results: {run!r}"
        found[outcome["bizdate"].replace("-", "")] = results, sorted(outcome["blocked"])
    return found


@dataclass
class Single:
    """A command for one date, and the warehouse as it left it."""

    run: Run
    results: dict
    blocked: list
    built: set
    truths: dict
    data: dict


class Game:
    """Every command on one seed's project. Each sequence of them starts from a copy of the same state."""

    def __init__(self, plan, warehouse, folder):
        self.plan, self.folder, self.refusals = plan, folder, []
        start = Project(warehouse.folder / "shop", warehouse)
        set_up(plan, start)
        start = self.fork(start, "start")
        self.ranges, self.singles, self.builds = {}, {}, {}
        for verb in VERBS:
            dates = [plan.range, *([] if verb == "trial" else ["--keep-going"])]
            self.ranges[verb] = self.dqc(self.fork(start, f"{verb}_range"), verb, *dates)
            project = self.fork(start, f"{verb}_singles")
            for day in plan.days:
                if verb == "run":
                    self.builds[day] = self.dbt_build(self.fork(project, f"dbt_build_{day}"), day)
                self.singles[verb, day] = self.single(project, verb, day)

    def fork(self, project, name):
        folder, twin = self.folder / name, copy.copy(project)
        ignored = shutil.ignore_patterns("logs")
        shutil.copytree(project.warehouse.folder, folder, symlinks=True, ignore=ignored)
        twin.path, twin.warehouse = folder / "shop", copy.copy(project.warehouse)
        twin.warehouse.folder = folder
        twin.profile(threads=3 if "threads" in self.plan.settings else 1)
        return twin

    def note(self, project, words, run):
        with (self.folder / "commands.txt").open("a", encoding="utf-8") as file:
            file.write(f"{project.path}$ {shlex.join(words)}\n{run!r}\n")

    def dqc(self, project, verb, *dates):
        words = [verb, "--bizdate", *dates, *self.plan.selection, "--format", "json"]
        run = project.dqc(*words)
        self.note(project, ["dqc", *words], run)
        if run.code not in (0, 1) or not run.stdout:
            self.refusals.append(f"{verb} {dates[0]} exits {run.code}: {run.stderr.strip()[-300:]}")
        return run

    def dbt_build(self, project, day):
        words = ["build", *self.plan.selection, "--vars", json.dumps({"bizdate": day})]
        run = project.dbt(*words)
        self.note(project, ["dbt", *words], run)
        assert run.run_results, f"seed {self.plan.seed}: dbt refuses {project.path}: {run!r}"
        return {result["unique_id"]: result["status"] for result in run.run_results["results"]}

    def single(self, project, verb, day):
        project.warehouse.execute("delete from built")
        run, rules = self.dqc(project, verb, day), self.plan.rules_on(day).values()
        with project.warehouse.cursor() as cursor:
            cursor.execute(f"use {project.warehouse.schema}")
            built = {node for (node,) in cursor.execute("select node from built").fetchall()}
            truths = {rule.name: truth(cursor, rule, day) for rule in rules if rule.template in SIMPLE}
            data = {rule.name: data_read(cursor, rule, day) for rule in rules}
        return Single(run, *outcomes(run).get(day, ({}, [])), built, truths, data)

    def label(self, name):
        rule = next((rule for rule in self.plan.rules if rule.name == name), None)
        return f"{name} ({rule.kind} on {rule.table.file}, {rule.table.kind})" if rule else name

    def differences(self, what, ours, theirs, names=None):
        for name in sorted({*ours, *theirs} if names is None else names):
            if ours.get(name) != theirs.get(name):
                yield f"{what}: {self.label(name)}: {ours.get(name)} against {theirs.get(name)}"


def judged(single):
    return {name for name, (verdict, _) in single.results.items() if verdict != "skipped"}


def a_range_equals_its_dates(game):
    for verb, run in game.ranges.items():
        singles = {day: game.singles[verb, day] for day in game.plan.days}
        found, code = outcomes(run), max(single.run.code for single in singles.values())
        if found and (list(found), run.code) != (list(singles), code):
            yield f"{verb}: the range has {list(found)} and exits {run.code}, its dates exit {code}"
        for day in sorted(found.keys() & singles.keys()):
            (results, blocked), what = found[day], f"{verb} {day}, range against single"
            yield from game.differences(what, results, singles[day].results)
            if blocked != singles[day].blocked:
                yield f"{what}: blocked {blocked} against {singles[day].blocked}"


def the_commands_agree(game):
    for day in game.plan.days:
        check, trial, run = (game.singles[verb, day] for verb in VERBS)
        yield from game.differences(f"{day}, trial against check", trial.results, check.results)
        if (trial.run.code, trial.blocked) != (check.run.code, check.blocked):
            yield f"{day}: trial exits {trial.run.code} and blocks {trial.blocked}, check {check.blocked}"
        # A rebuild may have changed the rows.
        alike = {name for name in judged(run) & judged(check) if run.data.get(name) == check.data.get(name)}
        yield from game.differences(f"{day}, run against check", run.results, check.results, alike)


def run_is_as_safe_as_dbt_build(game):
    for day, statuses in game.builds.items():
        run = game.singles["run", day]
        for node, status in statuses.items():
            name = node.split(".")[2]
            verdict = run.results[name][0] if name in run.results else None
            if status == "error":  # no project should, and dbt alone skips what is below a weak error
                yield f"{day}: {game.label(name)} is an error in dbt build"
            elif status == "skipped" and (node in run.built or verdict in PASSING):
                yield f"{day}: dbt build skips {game.label(name)}, and in run it is {verdict or 'built'}"
            elif status == "fail" and (verdict in (*PASSING, None) or run.run.code == 0):
                yield f"{day}: dbt build fails {game.label(name)}; run has {verdict}, exit {run.run.code}"


def the_values_are_true(game):
    for (verb, day), single in game.singles.items():
        what, enabled = f"{verb} {day}", game.plan.rules_on(day).keys()
        simple = judged(single) & single.truths.keys()
        yield from game.differences(f"{what}, dqc against SQL", single.results, single.truths, simple)
        for name, (verdict, _) in single.results.items():
            if verdict == "error" or name not in enabled:
                yield f"{what}: {game.label(name)} is {verdict}" + (
                    "" if name in enabled else ", but disabled"
                )
        if single.results and not game.plan.selection and (missing := enabled - single.results.keys()):
            yield f"{what}: no result for {sorted(missing)}"


PROPERTIES = (a_range_equals_its_dates, the_commands_agree, run_is_as_safe_as_dbt_build, the_values_are_true)


@pytest.fixture(scope="module")
def play(target, new_warehouse, tmp_path_factory):
    @functools.cache
    def game(seed):
        with new_warehouse(target) as warehouse:
            print(f"seed {seed} on {target.name}, set up in {warehouse.folder}")  # shown with any failure
            return Game(Plan(seed), warehouse, tmp_path_factory.mktemp(f"seed{seed}_"))

    return game


def verify(game, target):
    if problems := [*game.refusals, *(problem for holds in PROPERTIES for problem in holds(game))]:
        plan = game.plan
        again = f"DQC_TEST_SEEDS={plan.seed} DQC_TEST_TARGETS={target.name}"
        heading = [
            f"seed {plan.seed}: {', '.join(sorted(plan.features & FEATURES))}",
            f"selection: {shlex.join(plan.selection)}",
            f"the projects and commands.txt are in {game.folder}",
            f'again: {again} make test-slow ARGS="-k random_projects"',
        ]
        pytest.fail("\n".join([*heading, "", *problems]), pytrace=False)


@pytest.mark.targets("duckdb-1.11")
@pytest.mark.parametrize(
    "seed",
    [
        SEEDS["duckdb-1.11"][0],
        *(pytest.param(seed, marks=pytest.mark.slow) for seed in SEEDS["duckdb-1.11"][1:]),
    ],
)
def test_a_random_project(play, target, seed):
    verify(play(seed), target)


@pytest.mark.slow
@pytest.mark.targets("duckdb-1.7", "duckdb-1.12")
def test_a_random_project_on_another_dbt(play, target):
    for seed in SEEDS[target.name]:
        verify(play(seed), target)


@pytest.mark.slow
@pytest.mark.targets("duckdb")
@pytest.mark.parametrize("seed", more_seeds())
def test_many_random_projects(play, target, seed):
    verify(play(seed), target)


@pytest.mark.targets("duckdb-1.11")
@pytest.mark.slow
def test_the_default_seeds_have_reds_passes_and_skips(play, target):
    games = [play(seed) for seed in SEEDS[target.name]]
    singles = [(verb, single) for game in games for (verb, _), single in game.singles.items()]
    seen = {(verb, verdict) for verb, single in singles for verdict, _ in single.results.values()}
    statuses = [item for game in games for build in game.builds.values() for item in build.items()]
    by_dbt = {(node.split(".")[0], status) for node, status in statuses}

    assert seen >= {("run", "skipped"), *((verb, verdict) for verb in VERBS for verdict in ("red", "pass"))}
    assert by_dbt >= {("test", "pass"), ("test", "fail"), ("test", "skipped"), ("model", "skipped")}
    assert any(single.blocked for _, single in singles)
    assert any(single.built for _, single in singles)


def test_the_default_seeds_cover_every_feature():
    plans = [Plan(seed) for seeds in SEEDS.values() for seed in seeds]

    assert FEATURES.difference(*(plan.features for plan in plans)) == set()
