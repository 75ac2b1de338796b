"""Outcomes that the ledger would not take wait in a file, until the next command can store them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date, datetime
from pathlib import Path
from typing import Any

from dqc_runner import atomic, private
from dqc_runner.errors import DqcError
from dqc_runner.ledger.records import Build
from dqc_runner.model import Dag, Exposure, FailedBuild, Outcome, Result, Rule, Table, utc_now

_DAYS = ("bizdate", "day")
_MOMENTS = ("cyctime", "period", "checked_at", "changed_at", "parsed_at")
_SETS = ("waived", "built")


@dataclass(frozen=True)
class Entry:
    """All that one transaction stores."""

    outcome: Outcome
    run_id: str
    builds: Sequence[Build] = ()
    dag: Dag | None = None
    parsed_at: datetime | None = None


def waiting(project_dir: Path) -> list[Path]:
    return sorted((project_dir / private.FOLDER / "unrecorded").glob("*.json"))


def keep(project_dir: Path, entry: Entry) -> Path:
    path = private.folder(project_dir) / "unrecorded" / f"{utc_now():%Y%m%d%H%M%S%f}-{entry.run_id}.json"
    atomic.write(path, as_text(entry).encode())
    return path


def load(path: Path) -> Entry:
    try:
        return from_text(path.read_text("utf-8"))
    except (ValueError, KeyError, TypeError) as error:
        raise DqcError(f"Cannot read {path} ({error}). Delete it, and check its date again.") from None


def as_text(entry: Entry) -> str:
    now = utc_now()
    results = tuple(replace(result, checked_at=result.checked_at or now) for result in entry.outcome.results)
    document = asdict(replace(entry, outcome=replace(entry.outcome, results=results), builds=()))
    document["builds"] = [build._asdict() for build in entry.builds]
    return json.dumps(document, default=lambda v: sorted(v) if isinstance(v, frozenset) else str(v))


def from_text(text: str) -> Entry:
    def each(kind: type, by_key: dict[str, Any]) -> dict[str, Any]:
        return {key: kind(**_typed(fields)) for key, fields in by_key.items()}

    entry = _typed(json.loads(text))
    outcome, dag = _typed(entry["outcome"]), entry["dag"]
    outcome["results"] = tuple(
        Result(**_typed(r) | {"rule": Rule(**_typed(r["rule"]))}) for r in outcome["results"]
    )
    outcome["failed_builds"] = tuple(FailedBuild(**build) for build in outcome["failed_builds"])
    outcome["exposures"] = tuple(Exposure(**_typed(each)) for each in outcome.get("exposures", ()))
    entry["outcome"] = Outcome(**outcome | {"tables": each(Table, outcome["tables"])})
    entry["builds"] = [Build(**_typed(build)) for build in entry["builds"]]
    parts = {"tables": Table, "rules": Rule, "exposures": Exposure}
    entry["dag"] = dag and Dag(**dag | {name: each(kind, dag.get(name, {})) for name, kind in parts.items()})
    return Entry(**entry)


def _typed(fields: dict[str, Any]) -> dict[str, Any]:
    def typed(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return frozenset(value) if name in _SETS else tuple(value)
        if value and name in _DAYS:
            return date.fromisoformat(value)
        return datetime.fromisoformat(value) if value and name in _MOMENTS else value

    return {name: typed(name, value) for name, value in fields.items()}
