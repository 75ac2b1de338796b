"""run_results.json, read into results and builds."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timezone
from itertools import chain
from typing import Any

from dqc_runner.dbt.manifest import Manifest
from dqc_runner.masking import mask
from dqc_runner.model import UNIT_TEST, WORST_FIRST, Result, Rule, Verdict, utc_now
from dqc_runner.package import PACKAGE

Row = Mapping[str, Any]

SKIPPED = "not checked, because something upstream of it failed"
_MAX_MESSAGE = 4000
_PAYLOAD = re.compile(r"'(\{[^']*\})'\s+as\s+dqc_result")
_DIAGNOSIS = re.compile(r"^\s*dqc: (.+?)(?: \[(.*?)\])?: (.+)$", re.MULTILINE)


@dataclass(frozen=True)
class Attempt:
    """dbt's try at a node that is no test."""

    ended_at: datetime
    error: str | None = None
    sql: str | None = None
    read_date: bool = False  # known only where the runner started dbt
    is_rejected: bool = False  # by its audit
    is_untouched: bool = False  # an audited build that left the published rows alone
    by_partition: bool = False  # an audited build that replaces only its date
    is_new: bool = False  # an audited build that made the table anew


@dataclass
class RunResults:
    """What one dbt invocation did. Nodes that it skipped are only in `skipped`."""

    args: Mapping[str, Any] = field(default_factory=dict)
    metadata: Mapping[str, Any] = field(default_factory=dict)
    results: dict[str, list[Result]] = field(default_factory=dict)  # by rule key
    attempts: dict[str, Attempt] = field(default_factory=dict)  # by unique_id
    skipped: set[str] = field(default_factory=set)  # unique_ids
    strangers: set[str] = field(default_factory=set)  # unique_ids that the manifest lacks
    seen: dict[str, Any] = field(default_factory=dict)  # the bizdate and cyctime that the rules saw
    warnings: list[str] = field(default_factory=list)


def read_run_results(raw: Row, manifest: Manifest) -> RunResults:
    run = RunResults(raw.get("args") or {}, raw.get("metadata") or {})
    written_at = parse_moment(run.metadata.get("generated_at")) or utc_now()
    for row in raw["results"]:
        _read_row(row, manifest, run, written_at)
    for row in raw["results"]:
        if (audit := _audit(row)) and (attempt := run.attempts.get(row["unique_id"])):
            run.attempts[row["unique_id"]] = _read_audit(audit, attempt, manifest, run)
    return run


def _audit(row: Row) -> Row:
    return (row.get("adapter_response") or {}).get("dqc_audit") or {}


def _read_audit(audit: Row, attempt: Attempt, manifest: Manifest, run: RunResults) -> Attempt:
    """An audited model reports on its rules, whose own nodes dbt skips after a rejection."""
    is_rejected = audit["state"] == "rejected"
    for node_id, report in audit["reports"].items():
        if (rule := manifest.rules_by_node.get(node_id)) and (is_rejected or rule.key not in run.results):
            found = _results(rule, report, attempt.ended_at)
            if report.get("error"):
                found = [replace(found[0], message=cause_of({"message": found[0].message}))]
            run.results[rule.key] = [replace(r, rejected=audit["build"]) if is_rejected else r for r in found]
            run.skipped.discard(node_id)
            run.seen |= _dates(report)
        if rule and not is_rejected:
            for other in report.get("earlier", ()):
                day = date.fromisoformat(other["bizdate"])
                run.results[rule.key] += (
                    replace(r, day=day) for r in _results(rule, other, attempt.ended_at)
                )
    return replace(
        attempt,
        error=audit["message"] if is_rejected else attempt.error,
        is_rejected=is_rejected,
        is_untouched=audit["state"] in ("building", "rejected") or audit["keeps_rows"],
        by_partition=audit["by_partition"],
        is_new=audit["is_new"],
    )


def target_in(raw: Row) -> str | None:
    """The target that the rules saw."""
    payloads = (found for row in raw["results"] for found in _PAYLOAD.findall(row.get("compiled_code") or ""))
    audited = (report for row in raw["results"] for report in _audit(row).get("reports", {}).values())
    target: str | None = next(chain(map(json.loads, payloads), audited, [{}])).get("target")
    return target


def parse_moment(text: str | None) -> datetime | None:
    """One of dbt's timestamps as naive UTC. None lies in the future, where it would outrank later checks."""
    if not text:
        return None
    moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
    if moment.tzinfo:
        moment = moment.astimezone(timezone.utc).replace(tzinfo=None)
    return min(moment, utc_now())


def _results(rule: Rule, payload: Row, checked_at: datetime) -> list[Result]:
    """The package's JSON for one rule and date."""
    found = [
        Result(
            rule,
            entry["verdict"] if entry["verdict"] in WORST_FIRST else "error",
            entry.get("message") or "",
            partition=entry.get("partition"),
            grain=payload.get("grain"),
            period=_local(entry.get("period")),
            value=entry.get("value"),
            limit=entry.get("limit"),
            baselines=tuple(entry.get("baselines") or ()),
            bands=entry.get("bands") or {},
            empty=bool(entry.get("empty")),
            query=entry.get("query"),
            warm_up=entry.get("warm_up", 0),
            cyctime=_local(entry.get("cyctime")),
            checked_at=checked_at,
        )
        for entry in payload["results"]
    ]
    return found or [Result(rule, "error", "the rule gave no verdict", checked_at=checked_at)]


def _dates(payload: Row) -> dict[str, Any]:
    return {name: payload[name] for name in ("bizdate", "cyctime") if payload.get(name)}


def _local(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text).replace(tzinfo=None) if text else None


def _read_row(row: Row, manifest: Manifest, run: RunResults, written_at: datetime) -> None:
    node_id, status = row["unique_id"], str(row["status"]).lower()
    steps = row.get("timing") or ()
    moments = [
        at for step in steps for end in ("started_at", "completed_at") if (at := parse_moment(step.get(end)))
    ]
    kind, package, *_ = node_id.split(".")
    if rule := manifest.rules_by_node.get(node_id):
        if status == "skipped":
            run.skipped.add(node_id)
        else:
            is_ours = node_id in manifest.ours
            run.results[rule.key] = _judged(rule, is_ours, row, min(moments, default=written_at), run)
    elif package == PACKAGE:  # history is a convenience, and never a reason to stop
        if status == "error":
            run.warnings.append(f"{node_id} failed, which changes no verdict: {cause_of(row)}")
    elif node_id not in manifest.nodes and kind in ("test", "unit_test", "model", "seed", "snapshot"):
        run.strangers.add(node_id)
    elif status == "skipped":
        run.skipped.add(node_id)
    else:
        error = (
            None
            if status in ("success", "no-op", "reused")
            else cause_of(row) or f"dbt's status is {status!r}"
        )
        run.attempts[node_id] = Attempt(
            max(moments, default=written_at),
            error,
            row.get("compiled_code"),
            bool(row.get("batch_results")) and bool(run.args.get("event_time_start")),
        )


def _judged(rule: Rule, is_ours: bool, row: Row, at: datetime, run: RunResults) -> list[Result]:
    status, failures = str(row["status"]).lower(), row.get("failures")

    def only(verdict: Verdict, message: str, **facts: Any) -> list[Result]:
        return [Result(rule, verdict, message, checked_at=at, **facts)]

    if status == "error":
        if diagnosis := _DIAGNOSIS.search(row.get("message") or ""):
            return only("error", diagnosis[3].strip(), partition=diagnosis[2])
        return only("error", cause_of(row) or "dbt gave no reason")
    if status not in ("pass", "warn", "fail"):
        return only("error", f"dbt's status is {status!r}, which is not a pass")
    if run.args.get("empty") or run.args.get("sample"):
        return only("skipped", "dbt ran with --empty or --sample, so it did not see the data")
    if not is_ours:
        # A strong test warns only by its warn_if, which is its milder level.
        breach: Verdict = "orange" if status == "warn" and rule.strength == "strong" else "red"
        rows = f"{failures or 0} failing row{'' if failures == 1 else 's'}"
        if rule.template == UNIT_TEST and status != "pass":
            return only(breach, "the model's rows differ from those expected")
        query = (row.get("compiled_code") or "").strip() if status != "pass" else None
        return only("pass" if status == "pass" else breach, rows, value=failures, query=query or None)

    payloads = _PAYLOAD.findall(row.get("compiled_code") or "")
    if not payloads:
        return only(
            "error", "run_results.json holds no verdict for it. Are dqc and its dbt package one version?"
        )
    payload = json.loads(payloads[-1])
    run.seen |= _dates(payload)
    found = _results(rule, payload, at)
    if status == "fail" and all(result.verdict == "pass" for result in found):
        return [replace(result, verdict="red", message=cause_of(row) or "dbt failed it") for result in found]
    return found


def cause_of(row: Row) -> str:
    """dbt's message on one line, without its heading and the path of the compiled file."""
    text = re.sub(
        r"^\w+ Error( in .*)?\n|\n\s*compiled (code|SQL) at .*", "", str(row.get("message") or ""), flags=re.I
    )
    if "'NoneType' object has no attribute 'cursor'" in text:  # dbt-hive keeps the cause to itself
        return "dbt could not connect. `dqc doctor` says why."
    return " ".join(mask(text).split())[:_MAX_MESSAGE]
