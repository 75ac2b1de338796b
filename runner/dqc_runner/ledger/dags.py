"""The tables and rules of each target, as dbt last parsed them."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterator
from dataclasses import fields
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select

from dqc_runner.ledger.schema import dags
from dqc_runner.model import Dag, Exposure, Rule, Table, utc_now


def save_dag(connection: Connection, target: str, dag: Dag, parsed_at: datetime | None = None) -> None:
    """Keep `dag`, unless the ledger has one that was parsed later."""
    parsed_at = parsed_at or utc_now()
    mine = (dags.c.target == target) & (dags.c.project == dag.project)
    stored_at = connection.scalar(select(dags.c.saved_at).where(mine))
    if stored_at and stored_at > parsed_at:
        return
    document = {
        "tables": _pack(Table, dag.tables.values()),
        "rules": _pack(Rule, dag.rules.values()),
        "exposures": _pack(Exposure, dag.exposures.values()),
        "files": dag.files,
        "variants": dag.variants,
    }
    body = zlib.compress(json.dumps(document, default=str).encode(), 1)
    connection.execute(dags.delete().where(mine))
    connection.execute(
        dags.insert().values(target=target, project=dag.project, saved_at=parsed_at, body=body)
    )


def load_dag(connection: Connection, target: str, project: str | None = None) -> Dag | None:
    """One project's DAG, or without `project` that of all which share the ledger. None before a first run."""
    query = select(dags.c.project, dags.c.body).where(dags.c.target == target).order_by(dags.c.saved_at)
    rows = connection.execute(query.where(dags.c.project == project) if project else query).all()
    tables: dict[str, Table] = {}
    rules: dict[str, Rule] = {}
    exposures: dict[str, Exposure] = {}
    variants: dict[str, dict[str, str]] = {}
    for row in rows:
        document = json.loads(zlib.decompress(row.body))
        tables |= {table.id: table for table in _unpack(Table, document["tables"])}
        rules |= {rule.key: rule for rule in _unpack(Rule, document["rules"])}
        exposures |= {each.id: each for each in _unpack(Exposure, document.get("exposures", {}))}
        for variant, places in document.get("variants", {}).items():
            variants[variant] = variants.pop(variant, {}) | places
        files = document.get("files", {}) if project else {}
    return Dag(rows[-1].project, tables, rules, files, variants, exposures) if rows else None


def known_targets(connection: Connection) -> list[str]:
    return list(connection.scalars(select(dags.c.target).distinct().order_by(dags.c.target)))


def _pack(kind: type[Table | Rule | Exposure], values: Any) -> dict[str, list[Any]]:
    # By column: it names each field once, so it is small, and outlives a change of fields.
    return {field.name: [getattr(value, field.name) for value in values] for field in fields(kind)}


def _unpack(kind: type[Table | Rule | Exposure], packed: dict[str, list[Any]]) -> Iterator[Any]:
    columns = {
        field.name: map(tuple, packed[field.name]) if isinstance(field.default, tuple) else packed[field.name]
        for field in fields(kind)
        if field.name in packed  # a newer field reads as its default
    }
    for row in zip(*columns.values(), strict=True):
        value = object.__new__(kind)  # a frozen dataclass's own __init__ would be most of the gate's work
        value.__dict__.update(zip(columns, row, strict=False))
        yield value
