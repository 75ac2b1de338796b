"""What no rule watches: tables, their columns, and tables in the warehouse that dbt does not know."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dqc_runner.bulk.project import Project
from dqc_runner.bulk.tables import Entry
from dqc_runner.dbt.manifest import rule_spec
from dqc_runner.errors import DqcError
from dqc_runner.model import UNIT_TEST, Rule

_NAMING_COLUMNS = ("column_name", "combination_of_columns", "sql", "expression", "label", "by", "arrival")
_WORKING_TABLE = re.compile(r"dqc_rows_\d{8}_.*|.*__(dqc|dbt)_.*")


@dataclass(frozen=True)
class Coverage:
    tables: int
    unguarded: Mapping[str, int]  # each table with no strong rule, and how many milder ones it has
    columns: Mapping[str, Sequence[str]]  # each table's columns that no rule names
    unknown: Sequence[str]  # `schema.table`, in the schemas of the sources
    notes: Sequence[str]

    @property
    def percent(self) -> float:
        return 100 * (self.tables - len(self.unguarded)) / self.tables


def coverage(project: Project, with_columns: bool) -> Coverage:
    tables = [table for table in project.selected if table.node["config"].get("materialized") != "ephemeral"]
    if not tables:
        raise DqcError("There is no table to cover. Add a model or a source, or widen --select.")
    rules: dict[str, list[Rule]] = defaultdict(list)
    for rule in project.manifest.rules_by_node.values():
        for key in rule.guards if rule.template != UNIT_TEST else ():
            rules[key].append(rule)
    unguarded = {
        project.tables.label(table): len(rules[key])
        for table in tables
        for key in table.ids  # each version of a model needs one
        if not any(rule.strength == "strong" for rule in rules[key])
    }
    if with_columns:
        project.look_up_columns(tables)
    columns = {
        project.tables.label(table): _bare_columns(project, table, rules[table.node["unique_id"]])
        for table in (tables if with_columns else ())
    }
    try:
        unknown, notes = _unknown(project, tables), []
    except DqcError as error:
        unknown, notes = [], [f"Only what the project declares is listed. The warehouse said: {error}"]
    return Coverage(len(tables), unguarded, {k: v for k, v in columns.items() if v}, unknown, notes)


def _bare_columns(project: Project, table: Entry, rules: Sequence[Rule]) -> list[str]:
    """A column counts as watched where a rule's column or other arguments name it."""
    texts = [rule.column or "" for rule in rules]
    for node in (project.manifest.nodes[str(rule.node_id)] for rule in rules):
        arguments = rule_spec(node).get("args") or (node.get("test_metadata") or {}).get("kwargs", {})
        texts += (str(arguments.get(name, "")) for name in _NAMING_COLUMNS)
    text = "\n".join(texts).casefold()
    known = project.columns(table).items()
    return [name for folded, name in known if not re.search(rf"(?<!\w){re.escape(folded)}(?!\w)", text)]


def _unknown(project: Project, tables: Sequence[Entry]) -> list[str]:
    if not (schemas := sorted({table.node["schema"] for table in tables if table.source})):
        return []
    disabled = (node for nodes in (project.manifest.raw.get("disabled") or {}).values() for node in nodes)
    known = {
        f"{node.get('schema')}.{node.get('identifier') or node.get('alias')}".casefold()
        for node in (*project.manifest.nodes.values(), *disabled)
    }
    lines = project.dbt.run_operation("dqc.list_tables", {"schemas": schemas})
    listed = json.loads(next(line for line in lines if line.startswith("dqc_tables ")).partition(" ")[2])
    names = (
        f"{schema}.{name}"
        for schema in listed
        for name in listed[schema]
        if not _WORKING_TABLE.fullmatch(name)
    )
    return sorted(name for name in names if name.casefold() not in known)
