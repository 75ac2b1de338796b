"""Judge the selected rules date by date, and build nothing."""

from __future__ import annotations

from collections.abc import Set

from dqc_runner.dbt.invoke import Dbt
from dqc_runner.dbt.manifest import Manifest
from dqc_runner.errors import DqcError
from dqc_runner.gate.waivers import Waivers
from dqc_runner.judging.judge import Judge, OnBreach, Work
from dqc_runner.model import Dag, Rule, When
from dqc_runner.package import PACKAGE

_HISTORY = f"model.{PACKAGE}.dqc_results"
_DATES_TOGETHER = 92  # bounds dbt's memory, and the work that a kill loses


def selected_rules(dbt: Dbt, manifest: Manifest, dag: Dag, selected: Set[str]) -> list[Rule]:
    """dbt selects the rules that are nodes. Any other goes with its table, or with the one that was meant."""

    def is_selected(rule: Rule) -> bool:
        if place := rule.node_id or rule.table_id:
            return place in selected
        return not dbt.settings.options.selection or manifest.strays[rule.key].meant in selected

    return list(filter(is_selected, dag.rules.values()))


def selected_builds(dbt: Dbt, manifest: Manifest, selected: Set[str]) -> set[str]:
    """History goes with any selection. dbt lists a model whose file is empty, but does not build it."""
    keeps_history = dbt.settings.project.var("dqc_history") in (None, "write")
    return {
        key
        for key in {*selected, *[_HISTORY] * keeps_history} & manifest.nodes.keys()
        if (node := manifest.nodes[key])["resource_type"] in ("model", "seed", "snapshot", "function")
        and node["config"].get("materialized") != "ephemeral"
        and (node["resource_type"] == "seed" or node["raw_code"].strip())
    }


def judge_selected(
    judge: Judge,
    dag: Dag,
    when: When,
    on_breach: OnBreach | None = None,
    alone: bool = False,
    waivers: Waivers | None = None,
) -> None:
    """Unless it goes `alone`, later dates of the range are judged along with this one, and then not again."""
    dbt, settings = judge.dbt, judge.dbt.settings
    variables, whens = settings.period.as_vars(when), settings.period.whens
    rules = selected_rules(dbt, dbt.parse(variables), dag, dbt.selected(variables))
    if not (rules or dbt.may_select_nothing):
        if selection := settings.options.selection:
            raise DqcError(
                f"`{' '.join(selection)}` selects no rule, so nothing was checked. See `dqc rules`."
            )
        raise DqcError("The project has no rules, so nothing was checked. Add some to schema.yml.")
    known = judge.found[when].results if when in judge.found else {}
    if left := [rule for rule in rules if rule.key not in known]:
        judge.progress.stage("checking")
        at = whens.index(when)
        later = [] if alone else whens[at + 1 : at - at % _DATES_TOGETHER + _DATES_TOGETHER]
        found = judge(Work(when, left, waivers=waivers, later=later, on_breach=on_breach))
        if missing := [rule.name for rule in left if rule.key not in found.results]:
            causes = [attempt.error for attempt in found.attempts.values() if attempt.error]
            raise DqcError(" ".join([f"dbt did not run {', '.join(missing[:5])}.", *causes[-1:]]))
