"""Results, builds and failed runs, as findings that can be routed and remembered.

A finding's slot is its partition. A whole table has the empty slot, which lasts across dates. An error has
no known partition, so it takes its run's date, and ends when that date is judged.
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from typing import Any

from dqc_runner.alerts.incidents import UNKNOWN
from dqc_runner.alerts.notices import Finding
from dqc_runner.alerts.routing import as_list
from dqc_runner.ledger.results import filing_day
from dqc_runner.masking import mask
from dqc_runner.model import INDICATOR, Outcome, Result, Rule, Table

MESSAGE_KEPT = 4000
_REBUILT_WHOLE = ("table", "view", "seed")


def of_tables(tables: Iterable[Table], tags: Iterable[str] = ()) -> dict[str, Any]:
    """What subscriptions filter on.

    A source also goes by `source_name.table`, and the model `orders.v2` by `orders` and `orders_v2`.
    """
    listed = list(tables)
    sources = [table.id.split(".", 2)[-1] for table in listed if table.kind == "source"]
    versions = [table.name.rpartition(".v") for table in listed if table.kind == "model"]
    models = [name for model, _, version in versions if model for name in (model, f"{model}_v{version}")]
    return {
        "tables": [table.name for table in listed] + sources + models,
        "tags": list(dict.fromkeys([*tags, *(tag for table in listed for tag in table.tags)])),
        "owners": [str(owner) for table in listed for owner in as_list(table.meta.get("owner"))],
        "subscribers": [each for table in listed for each in as_list(table.meta.get("subscribers"))],
    }


def of_rule(rule: Rule, tables: Mapping[str, Table]) -> dict[str, Any]:
    facts = of_tables((tables[each] for each in rule.guards if each in tables), rule.tags)
    return {
        **facts,
        "topic": "rule",
        "key": rule.key,
        "rule": rule.name,
        "template": rule.template,
        "strength": rule.strength,
        "table": rule.table,
        "table_id": rule.table_id,
        "tables": facts["tables"] or as_list(rule.table),
        "column": rule.column,
        "description": rule.description,
        "indicator": rule.key.startswith(INDICATOR),
    }


def of_result(result: Result, outcome: Outcome) -> Finding:
    run = _of_run(outcome)
    day = filing_day(result, outcome.bizdate)
    if result.partition:
        slot = result.partition
    elif result.verdict == "error":
        slot = UNKNOWN + _moment(outcome)
    else:
        slot = _moment(outcome) if result.rule.reads_date else ""
    is_block = result.rule.strength == "strong" and result.verdict in ("red", "error")
    finite = result.value is not None and math.isfinite(result.value)
    return Finding(
        **of_rule(result.rule, outcome.tables),
        **run,
        slot=slot,
        hour=result.cyctime.isoformat() if result.cyctime else None,
        day=day.isoformat() if day else None,
        verdict=result.verdict,
        message=result.message[:MESSAGE_KEPT],
        partition=result.partition,
        value=result.value if finite else None,
        limit=result.limit,
        baselines=[dict(baseline) for baseline in result.baselines],
        empty=result.empty,
        query=result.query,
        rejected=result.rejected,
        exposures=_exposures(outcome, result.rule.guards) if is_block else (),
    )


def _exposures(outcome: Outcome, table_ids: Iterable[str]) -> list[dict[str, Any]]:
    return [
        {"name": each.name, "owner": each.owner, "subscribers": list(each.subscribers)}
        for each in outcome.exposures
        if not set(each.parents).isdisjoint(table_ids)
    ]


def of_builds(outcome: Outcome) -> Iterator[Finding]:
    def finding(table: Table, **facts: Any) -> Finding:
        known = {"key": table.id, "table": table.name, "table_id": table.id, **of_tables([table])}
        return Finding("build", **known, **_of_run(outcome), **facts)

    slot = UNKNOWN + _moment(outcome)
    explained = {key for result in outcome.blocking if result.rejected for key in result.rule.guards}
    for failed in outcome.failed_builds:
        if failed.is_rejected and (failed.is_earlier or failed.table_id in explained):
            continue  # its rules tell of it
        table = outcome.tables.get(failed.table_id) or Table(failed.table_id, failed.table, "model")
        message = "the build failed: " + failed.message[:MESSAGE_KEPT]
        yield finding(
            table, slot=slot, verdict="error", message=message, exposures=_exposures(outcome, [table.id])
        )
    for table_id in sorted(outcome.built - {failed.table_id for failed in outcome.failed_builds}):
        built = outcome.tables.get(table_id) or Table(table_id, table_id.rpartition(".")[2], "hook")
        whole = built.materialized in _REBUILT_WHOLE  # then any date's build mends it
        yield finding(built, slot="" if whole else slot, verdict="pass", message="it builds again")


def of_failure(target: str | None, bizdate: date | None, message: str, job: str) -> Finding:
    message = mask(message)
    # Another cause is another incident, but a new time or process number in the text is not.
    cause = hashlib.sha256("".join(filter(str.isalpha, message[:300])).encode()).hexdigest()[:8]
    text = f"{_name(job)} could not do its job: {message[:MESSAGE_KEPT]}"
    day = bizdate.isoformat() if bizdate else None
    return Finding("run", target, job, f"{UNKNOWN}{day} {cause}", "error", text, bizdate=day)


def of_success(outcome: Outcome, job: str) -> Iterator[Finding]:
    for target in (outcome.target, None):
        run = {**_of_run(outcome), "target": target}
        yield Finding("run", key=job, slot="", verdict="pass", message=f"{_name(job)} works again", **run)


def _name(job: str) -> str:
    return "dqc" if job == "run" else f"dqc {job}"  # `run` also stands for check and enforce


def _of_run(outcome: Outcome) -> dict[str, Any]:
    return {
        "target": outcome.target,
        "bizdate": outcome.bizdate and outcome.bizdate.isoformat(),
        "cyctime": outcome.cyctime and outcome.cyctime.isoformat(),
        "options": outcome.options,
    }


def _moment(outcome: Outcome) -> str:
    moment = outcome.cyctime or outcome.bizdate
    return moment.isoformat() if moment else ""
