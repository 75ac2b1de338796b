"""The one way to have rules judged: `run`, `check`, `trial` and `watch` all come here."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from dqc_runner.config import Config
from dqc_runner.dates import as_vars
from dqc_runner.dbt import groups
from dqc_runner.dbt.artifacts import Artifacts
from dqc_runner.dbt.invoke import Dbt
from dqc_runner.dbt.manifest import Manifest
from dqc_runner.dbt.run_results import RunResults, read_run_results
from dqc_runner.dbt.worker import Event
from dqc_runner.errors import DqcError
from dqc_runner.gate.graph import Graph
from dqc_runner.gate.plan import audit_order
from dqc_runner.gate.waivers import Waivers
from dqc_runner.judging import indicators
from dqc_runner.judging.batches import batch_window
from dqc_runner.model import Result, Rule, When
from dqc_runner.package import PACKAGE
from dqc_runner.progress import Progress

_BUILT = ("LogModelResult", "LogSeedResult", "LogSnapshotResult")
_BREACHES = ("red", "orange", "error")
_FOUND = "dqc_found "
_REJECTED = "dqc_rejected "
_UNFINISHED = "dbt could not run it, in a run that has not finished"

OnBreach = Callable[[Sequence[Result]], None]


@dataclass(frozen=True)
class Work:
    """Rules to judge on a date, and what to build in the same invocation."""

    when: When
    rules: Collection[Rule]
    builds: Set[str] = frozenset()  # unique_ids
    waived: Set[str] = frozenset()  # keys of the rules that hold nothing back
    waivers: Waivers | None = None  # for audits and schema rules, which act on them inside dbt
    to_build: Set[str] = frozenset()  # all that the run has yet to build
    later: Sequence[When] = ()  # dates that come along, for the rules that render alike on them
    on_breach: OnBreach | None = None  # called while dbt goes on


@dataclass
class Judge:
    dbt: Dbt
    config: Config
    progress: Progress
    store: bool = True  # history, kept rows and dbt's artifacts
    found: dict[When, RunResults] = field(default_factory=dict)  # filled as it goes, so an error loses none
    _artifacts: dict[When, Artifacts] = field(default_factory=dict)
    _newest: Artifacts | None = None

    def __enter__(self) -> Judge:
        return self

    def __exit__(self, *error: object) -> None:
        """Leaves the last date's artifacts where dbt's users look for them."""
        with suppress(OSError, DqcError):  # no verdict depends on them
            if self._newest:
                self._newest.publish(self.dbt.settings.project.target_path)

    def __call__(self, work: Work) -> RunResults:
        """All that has been found for the date so far."""
        settings, found = self.dbt.settings, self.found.setdefault(work.when, RunResults())
        manifest = self.dbt.parse(settings.period.as_vars(work.when))
        node_ids = [rule.node_id for rule in work.rules if rule.node_id]
        ours = [node_id for node_id in node_ids if node_id in manifest.ours]
        if ours and f"macro.{PACKAGE}.judge_group" not in manifest.raw["macros"]:
            raise DqcError(
                "The project's copy of dqc's dbt package is older than the runner. Run `dqc init`."
            )
        if node_ids or work.builds:
            nodes = {*work.builds, *node_ids} - manifest.ours
            cut_off = self._invoke(
                manifest, work, nodes, groups.grouped(manifest, ours, by_parents=bool(work.builds))
            )
            if cut_off:  # one rule may have cost its neighbours their session
                self.progress.stage("trying again the rules that lost their connection")
                self._invoke(
                    manifest,
                    Work(work.when, work.rules, waivers=work.waivers),
                    set(),
                    groups.apart(manifest, cut_off),
                )
        outside = [rule for rule in work.rules if not rule.node_id]
        faulty = [manifest.fault(rule.key) for rule in outside if rule.key in manifest.strays]
        for result in (*faulty, *indicators.judge(settings, self.config, outside, work.when)):
            found.results.setdefault(result.rule.key, []).append(result)
        return found

    def finish(self, when: When, held: Iterable[str] = ()) -> RunResults:
        """Hands over a date's findings. `held` are the unique_ids of the nodes that were left undone."""
        if when in self._artifacts:
            self._artifacts[when].skip(held)
        self._newest = self._artifacts.pop(when, self._newest)
        return self.found.pop(when, RunResults())

    def _invoke(
        self, manifest: Manifest, work: Work, nodes: Set[str], tests: Mapping[str, list[str]]
    ) -> list[str]:
        """Returns the rules whose error may only be that their node's connection was lost."""
        settings = self.dbt.settings
        variables = settings.period.as_vars(work.when)
        later = work.later[: self.dbt.count_alike([as_vars(when) for when in work.later])]
        whens = [work.when, *later]
        arguments = ["--select", "tag:dqc_chosen", "--indirect-selection", "empty"]
        arguments += settings.options.words(
            "threads", "state", "defer", *["full_refresh"] * bool(work.builds)
        )
        arguments += batch_window(settings, [manifest.nodes[key] for key in work.builds], work.when)
        job = {
            "nodes": sorted(nodes),
            "groups": tests,
            "holding": [r.node_id for r in work.rules if r.strength == "strong" and r.key not in work.waived],
            "waivers": _for_macros(manifest, work.waivers) if work.waivers else {},
            "to_build": sorted(work.to_build),
            "order": audit_order(Graph(manifest.dag.tables), work.builds, manifest.rules_by_node.values()),
            "hooks": manifest.hooks,
            "names": {key: manifest.rules_by_node[key].name for key in manifest.ours},
            "dates": [as_vars(when) for when in whens] if later else [],
            "store": self.store,
        }
        reply, document = self.dbt.invoke(
            "build" if work.builds else "test",
            arguments,
            variables,
            job,
            lambda event: self._watch(event, manifest, work),
            in_target=self.store,
        )
        if not document or (reply.code == 2 and not document["results"]):
            raise reply.failure()
        if reply.code == 2:
            self.progress.note(str(reply.failure()))

        by_date: list[list[groups.Row]] = [[] for _ in whens]
        cut_off = []
        for number, row, lost in _rows(manifest, document["results"], tests, reply.answer, len(whens)):
            by_date[number].append(row)
            cut_off += [row["unique_id"]] if lost else []
        for when, rows in zip(whens, by_date, strict=True):
            args = {**document["args"], "vars": {**settings.options.vars, **settings.period.as_vars(when)}}
            self._keep(
                manifest, when, {**document, "args": args, "results": rows}, set(reply.answer["readers"])
            )
        return cut_off

    def _keep(self, manifest: Manifest, when: When, document: Mapping[str, Any], readers: Set[str]) -> None:
        run, found = read_run_results(document, manifest), self.found.setdefault(when, RunResults())
        found.results |= run.results
        found.attempts |= {
            k: replace(a, read_date=True) if k in readers else a for k, a in run.attempts.items()
        }
        found.skipped = found.skipped - {row["unique_id"] for row in document["results"]} | run.skipped
        for warning in run.warnings:
            self.progress.note(warning)
        if self.store:
            self._artifacts.setdefault(when, Artifacts(manifest)).add(document)

    def _watch(self, event: Event, manifest: Manifest, work: Work) -> None:
        name, data = event["info"].get("name"), event.get("data") or {}
        node, total = data.get("node_info") or {}, data.get("total") or data.get("num_models") or 0
        if name in _BUILT:
            self.progress.node(total)
            self.progress.status(str(node.get("node_name")), str(node.get("node_status")))
            return
        rows: list[groups.Row]
        text = str(event["info"]["msg"]) if name == "JinjaLogInfo" else ""
        if name == "LogTestResult":
            self.progress.node(total)
            row = {"unique_id": node.get("unique_id"), "status": data.get("status"), "message": _UNFINISHED}
            rows = [{**row, "failures": data.get("num_failures")}]
        elif text.startswith(_REJECTED):
            audit = json.loads(text.removeprefix(_REJECTED))
            rows = [
                {"unique_id": audit["model"], "status": "error", "adapter_response": {"dqc_audit": audit}}
            ]
        elif text.startswith(_FOUND):
            rows = [
                row for _, row in groups.expanded(manifest, {}, (), json.loads(text.removeprefix(_FOUND)))
            ]
        else:
            return
        rows = [row for row in rows if row["unique_id"] in manifest.nodes and row["status"] != "pass"]
        found = read_run_results({"results": rows}, manifest).results.values()
        breaches = [own for own in found if any(result.verdict in _BREACHES for result in own)]
        if breaches and work.on_breach:
            work.on_breach(list(chain(*breaches)))
        for own in breaches:
            verdicts, rule = {result.verdict for result in own}, own[0].rule
            fails = "red" in verdicts and rule.strength == "strong"
            self.progress.status(rule.name, "error" if "error" in verdicts else "fail" if fails else "warn")


def _for_macros(manifest: Manifest, waivers: Waivers) -> dict[str, list[dict[str, Any]]]:
    """Each test node's waivers, as macros/rule/waivers.sql reads them."""
    return {
        node_id: [
            {
                "first": str(waiver.first_day or ""),
                "last": str(waiver.last_day or ""),
                "cyctime": waiver.cyctime and waiver.cyctime.isoformat(),
                "partition": waiver.partition,
                "only_empty": waiver.only_empty,
            }
            for waiver in own
        ]
        for node_id, rule in manifest.rules_by_node.items()
        if (own := waivers.of(rule.key))
    }


def _rows(
    manifest: Manifest,
    rows: Sequence[groups.Row],
    tests: Mapping[str, list[str]],
    answer: Mapping[str, Any],
    dates: int,
) -> Iterator[tuple[int, groups.Row, bool]]:
    """Each date's rows. An ordinary test that did not ask for the date serves them all."""
    readers = set(answer["readers"])
    all_dated = not readers.isdisjoint(["*", *manifest.hooks])
    # dbt compiles an ephemeral model once, for whichever test comes first.
    tests_dated = all_dated or not readers.isdisjoint(manifest.dag.tables)
    for row in rows:
        if (key := row["unique_id"]) not in tests:
            is_dated = (
                tests_dated or key in readers or key not in manifest.rules_by_node or row["status"] == "error"
            )
            yield from ((number, row, False) for number in range(1 if is_dated else dates))
            continue
        for number, own in groups.expanded(manifest, row, tests[key], answer["rows"].get(key)):
            lost = own["status"] == row["status"] == "error"
            if not (number and (all_dated or lost or key in readers)):
                yield number, own, lost
