"""Random days on random projects, with real dbt. The oracle is the data, read by plain SQL."""

import random
import signal
import subprocess
from collections import Counter

import pytest

from dqc_runner import api
from harness.project import clean_env
from harness.targets import BIN, more_seeds
from harness.truth import DAYS, HOURS, MOMENTS, WHOLE_TABLE, Shop
from standins import Webhook

BAD_LOADS = [([None], "own"), ([50], "own"), ([3], "lost"), ([None, 50], "lost")]  # values, and the key
EVERY_PARTITION = [(day, hour) for day in DAYS for hour in (None, *HOURS)]


class World:
    def __init__(self, seed, project, hook):
        self.random, self.project, self.hook = random.Random(seed), project, hook
        self.shop, self.story, self.seen = Shop(self.random, project), [], Counter()
        self.rules = {rule.name: rule for rule in self.shop.rules}
        self.waived, self.red = set(), set()  # of (rule, partition)
        self.reloaded = set()  # likewise: a source changed under it, behind dqc's back
        self.unparsed = set()  # kinds of rule that were edited since dqc last parsed
        self.spoilt = set()  # of (source, dt, hh)
        self.next = [(self.run, moment, []) for moment in MOMENTS]  # steps that come before any random one
        project.write("dqc.yml", {"channels": {"hook": hook.channel}, "subscriptions": [{"channel": "hook"}]})

    # What must hold.

    def breaches(self, moment, rows=None):
        return [breach for breach in self.shop.breaches(moment, rows) if breach not in self.waived]

    def is_open(self, model, moment, question=api.gate):
        when = {"cyctime": moment.cyctime} if moment.cyctime else {"bizdate": moment.day}
        return question(model, project_dir=self.project.path, **when)

    def no_gate_is_open_on_bad_data(self):
        for moment in MOMENTS:
            known = {rule for rule, at in self.breaches(moment) if (rule, at) not in self.reloaded}
            for model in self.shop.kinds:
                bad = [r for r in known if self.shop.guards(r, model) and r.kind not in self.unparsed]
                self.seen["closed on bad data"] += bool(bad)
                assert not (bad and self.is_open(model, moment)), (
                    f"{model} is open for {moment} despite {bad}"
                )
                bad += [r for r in known if r.table == model and r.kind not in self.unparsed]
                assert not (bad and self.is_open(model, moment, api.ready)), (
                    f"{model} is ready for {moment} despite {bad}"
                )

    def nothing_bad_was_published(self, moment, before):
        rows = self.shop.rows()
        for rule, partition in self.breaches(moment, rows):
            if rule.table in self.shop.audited and not rule.other:
                is_same = Counter(rows[rule.table]) == Counter(before[rule.table])
                assert is_same, f"{rule.table} was published though it breaks {rule.name} on {partition}"

    def nothing_stale_is_ready(self, moment, before, built):
        """A stored table is stale once a parent's rows of the date have changed without it."""
        shop, rows = self.shop, self.shop.rows()

        def of_day(rows):
            return Counter(row for row in rows or () if row[0] == moment.day)

        changed = {name for name in built if of_day(rows[name]) != of_day(before[name])}
        for name in shop.kinds.keys() - built if not moment.cyctime else ():
            if shop.shown_by(name) == {name} and changed & shop.shown_by(*shop.parents[name]):
                self.seen["stale"] += 1
                assert not self.is_open(name, moment, api.ready), f"{name} is stale for {moment}, and ready"

    def subscriber_knows(self, rule, partitions):
        labels = {None, *(f"dt={day}" + (f"/hh={hour}" if hour else "") for day, hour in partitions)}
        told = {}
        for body in self.hook.bodies:
            for result in body["results"]:
                if result["rule"] == rule.name and result["partition"] in labels:
                    told[result["partition"]] = body["kind"] == "alert"
        self.seen["alerts"] += 1
        assert any(told.values()), f"nobody was told of {rule.name} on {partitions}"

    # The steps.

    def spoil(self, moment):
        source, (values, key) = self.random.choice(self.shop.sources), self.random.choice(BAD_LOADS)
        day, hour = moment.hour or next(m.hour for m in MOMENTS if m.hour and m.hour[0] == moment.day)
        self.story.append(f"load {source} {day} {hour} with {values} and its {key} key")
        self.spoilt.add((source, day, hour))
        self.load(source, day, hour, values, day + (hour if key == "own" else "00"))
        # Mostly the next job takes it in, and the tables further down are left as they were.
        shop = self.shop
        stored = [name for name in shop.kinds if shop.shown_by(name) == {name}]
        readers = [name for name in stored if source in shop.shown_by(*shop.parents[name])]
        if readers and self.random.random() < 0.8:
            parents = [rule.other for rule in shop.rules if rule.other in stored and key == "lost"]
            name = self.random.choice(parents or readers)
            selection = "+" * (name not in readers) + name + self.random.choice(["", "", "+"])
            self.next.append((self.random.choice([self.run, self.run, self.build]), moment, [selection]))

    def mend(self, moment):
        self.story.append("load good data")
        while self.spoilt:
            source, day, hour = self.spoilt.pop()
            self.load(source, day, hour, [3], day + hour)
        self.next.append((self.run, moment, []))

    def load(self, source, day, hour, values, key):
        self.project.warehouse.delete_partition(source, dt=day, hh=hour)
        self.project.warehouse.insert(source, [(day, hour, value, source + key) for value in values])
        for rule in self.shop.rules:
            is_own = source in self.shop.shown_by(rule.table)
            if (is_own and rule.kind in WHOLE_TABLE) or source in self.shop.shown_by(rule.other):
                self.reloaded |= {(rule, partition) for partition in EVERY_PARTITION}
            elif is_own:
                self.reloaded |= {(rule, (day, hour)), (rule, (day, None))}

    def edit(self, moment):
        limits = self.shop.limits
        kind = self.random.choice(list(limits))
        limits[kind] = 110 - limits[kind]
        self.story.append(f"the limit in the {kind} becomes {limits[kind]}")
        self.unparsed |= {kind} - {"literal"}
        self.shop.write_rules()

    def waive(self, moment):
        rules = [rule for rule in self.shop.rules if self.shop.is_hourly(rule) or not moment.cyctime]
        red = [rule for rule in rules if self.places(rule, moment) & (self.red - self.waived)]
        if red:
            words = ("waive", (rule := self.random.choice(red)).name, *moment.words, "--reason", "known")
            self.story.append(" ".join(words))
            if self.project.dqc(*words).code == 0:  # an edit may have outdated the breach
                self.waived |= self.places(rule, moment)

    def places(self, rule, moment):
        return {(rule, partition) for partition in self.shop.partitions(rule, moment)}

    def selection(self):
        name = self.random.choice([name for name, kind in self.shop.kinds.items() if kind != "ephemeral"])
        return self.random.choice([[], [name], [name], [f"{name}+"], [f"{name}+"], [f"+{name}"]])

    def judge(self, verb, moment, selection):
        words = (verb, *moment.words, *(["--select", *selection] if selection else []))
        run = self.project.dqc(*words, "--format", "json")
        self.story.append(f"{' '.join(words)}: exit {run.code}")
        if "selects no rule" in run.stderr:
            return run
        assert run.code in (0, 1), run
        self.unparsed.clear()
        for result in run.json["results"]:
            rule, label = self.rules[result["rule"]], result["partition"] or ""
            partition = (label[3:11], label[-2:]) if "hh=" in label else (moment.day, None)
            if result["verdict"] == "error":
                assert "does not exist" in result["message"], result
            elif result["verdict"] != "skipped" and not result["rejected"]:
                self.reloaded.discard((rule, partition))
                self.red.discard((rule, partition))
            if result["verdict"] == "red" and (rule, partition) not in self.waived:
                self.red.add((rule, partition))
                self.subscriber_knows(rule, [partition])
        return run

    def check(self, moment):
        self.judge("check", moment, self.selection())

    def run(self, moment, selection=None):
        shop, selection = self.shop, self.selection() if selection is None else selection
        shop.sql("delete from built")
        before = shop.rows()
        run, breaches = self.judge("run", moment, selection), self.breaches(moment)
        built = {name for (name,) in shop.sql("select name from built")}
        self.nothing_bad_was_published(moment, before)
        self.nothing_stale_is_ready(moment, before, built)
        rejected = (
            {result["table"] for result in run.json["results"] if result["rejected"]} if run.stdout else ()
        )
        for name in rejected:
            self.seen["rejected"] += 1
            found = self.breaches(moment, shop.as_if_published(name, moment))
            assert any(rule.table == name for rule, _ in found), f"{name} was rejected with good rows"
        for model in built:
            read = shop.shown_by(*shop.parents[model])
            bad = [
                (rule, at)
                for rule, at in breaches
                if shop.guards(rule, model) and ((rule, at) not in self.reloaded or rule.table in read)
            ]
            assert not bad, f"{model} was built for {moment} despite {bad}"
        if not (selection or breaches or rejected):
            self.seen["good days"] += 1
            assert run.code == 0, run
            assert all(self.is_open(model, moment) for model in shop.kinds), f"{moment} is good, and not open"
            ready = self.is_open([*shop.kinds], moment, api.ready)
            assert ready, ready.holds

    def build(self, moment, selection=None):
        """Plain dbt with no tests, of which dqc is then told."""
        selection = selection or self.selection()
        self.story.append(f"dbt run {' '.join([*moment.words, *selection])}, then enforce")
        variables = {"bizdate": moment.day} | ({"cyctime": moment.cyctime} if moment.cyctime else {})
        before = self.shop.rows()
        self.project.dbt("run", *(["--select", *selection] if selection else []), vars=variables)
        self.nothing_bad_was_published(moment, before)
        assert (run := self.project.dqc("enforce")).code in (0, 1), run
        self.unparsed.clear()

    def kill(self, moment):
        """At one of the run's lines of progress, or at its first breach."""
        lines, number = self.random.randint(1, 6), self.random.choice([signal.SIGKILL, signal.SIGTERM])
        self.story.append(f"run {' '.join(moment.words)}, {number.name} after {lines} lines")
        command, env = [BIN / "dqc", "run", *moment.words], clean_env()
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        before = self.shop.rows()
        with subprocess.Popen(command, cwd=self.project.path, env=env, **pipes) as runner:
            for count, line in enumerate(runner.stderr):
                if count >= lines or line.startswith("  fail "):
                    break
            runner.send_signal(number)
        self.project.warehouse.wait_until_free()
        self.nothing_bad_was_published(moment, before)
        self.project.dqc("alerts", "send").expect(0)
        rule = self.rules[line.split()[1]] if line.startswith("  fail ") else None
        if rule and self.waived.isdisjoint(self.places(rule, moment)):
            self.seen["killed after a breach"] += 1
            self.subscriber_knows(rule, self.shop.partitions(rule, moment))

    def play(self, steps):
        moves = [self.spoil] * 5 + [self.run, self.mend] * 3 + [self.edit, self.waive, self.kill] * 2
        moves += [self.check, self.build]
        try:
            for _ in range(steps):
                step, *arguments = (
                    self.next.pop(0) if self.next else map(self.random.choice, (moves, MOMENTS))
                )
                step(*arguments)
                self.no_gate_is_open_on_bad_data()
        finally:  # shown with a failure
            print(self.shop, *self.story, self.seen, sep="\n")


@pytest.mark.targets("duckdb-1.11")
@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in more_seeds())])
def test_the_gate_and_the_alerts_follow_the_data(project, seed):
    with Webhook() as hook:
        world = World(seed, project, hook)
        world.play(40)
    assert world.seen["good days"] or world.seen["alerts"]
