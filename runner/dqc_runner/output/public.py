"""The public JSON of an outcome, for --format json and for webhooks."""

from __future__ import annotations

from typing import Any

from dqc_runner.model import Outcome, Result


def result_json(result: Result, *, waived: bool = False) -> dict[str, Any]:
    rule = result.rule
    return {
        "rule": rule.name,
        "table": rule.table,
        "column": rule.column,
        "template": rule.template,
        "partition": result.partition,
        "strength": rule.strength,
        "verdict": result.verdict,
        "value": result.value,
        "limit": result.limit,
        "baselines": [dict(baseline) for baseline in result.baselines],
        "message": result.message,
        "query": result.query,
        "rejected": result.rejected,
        "waived": waived,
        **({"detail": dict(result.detail)} if result.detail else {}),
    }


def outcome_json(outcome: Outcome) -> dict[str, Any]:
    return {
        "bizdate": outcome.bizdate and outcome.bizdate.isoformat(),
        "cyctime": outcome.cyctime and outcome.cyctime.isoformat(),
        "target": outcome.target,
        "blocked": list(outcome.blocked),
        "exposures": [exposure.name for exposure in outcome.exposures],
        "failed_builds": [
            {"table": build.table, "message": build.message, "rejected": build.is_rejected}
            for build in outcome.failed_builds
        ],
        "results": [
            result_json(result, waived=result.rule.key in outcome.waived) for result in outcome.results
        ],
    }
