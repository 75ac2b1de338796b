"""manifest.json, read into tables and rules."""

from __future__ import annotations

import json
import re
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from dqc_runner.dates import without_dates
from dqc_runner.dbt.identity import identified
from dqc_runner.dbt.ingredients import DATE, Ingredients
from dqc_runner.dbt.meta import Metas
from dqc_runner.dbt.strays import Stray, find_strays
from dqc_runner.errors import DqcError
from dqc_runner.model import AUDITED, UNIT_TEST, Dag, Exposure, Result, Rule, Strength, Table, digest
from dqc_runner.package import PACKAGE
from dqc_runner.places import located, variant_of
from dqc_runner.settings.project import Project

Node = Mapping[str, Any]

MAX_ARTIFACT_BYTES = 2_000_000_000
_MAX_KEY = 400  # the ledger indexes keys, and dbt puts every accepted value into a test's name
_TABLE_KINDS = ("model", "source", "seed", "snapshot")
_JUDGING_CONFIG = ("where", "error_if", "warn_if", "fail_calc", "limit")
_JUDGING_META = ("partition", "allow_empty", "grain")
TIME_EXPRESSION = re.compile(
    r"\$ *\[ *(?!last\b)[A-Za-z]|\$ *\{ *(?!table|param|partition|column|hive|system:|env:)"
    r"|\$(bizdate|cyctime)"
)
# dbt renders `where` and `meta` as it parses, so a date in them may be the run's own.
_A_DATE = re.compile(r"(?<![\d.])(?:19|20)\d\d([-/]?)[01]\d\1[0-3]\d(?:[T ]?\d\d(?::?\d\d){0,2})?(?!\d)")
_DIMENSIONS = {
    "not_null": "completeness",
    "unique": "uniqueness",
    "accepted_values": "validity",
    "relationships": "consistency",
}


@dataclass(frozen=True)
class Manifest:
    dag: Dag
    raw: Mapping[str, Any]  # the whole file
    nodes: Mapping[str, Node]  # nodes, sources and unit tests, by unique_id
    rules_by_node: Mapping[str, Rule]
    strays: Mapping[str, Stray] = field(default_factory=dict)  # by key: rules that name a missing table
    warnings: Sequence[str] = ()

    def fault(self, key: str, at: datetime | None = None) -> Result:
        """The result of a stray rule."""
        return Result(self.dag.rules[key], "error", self.strays[key].message, checked_at=at)

    @cached_property
    def hooks(self) -> list[str]:
        """The unique_ids of the user's on-run-start and on-run-end hooks."""
        hooks = (node for node in self.nodes.values() if node["resource_type"] == "operation")
        return [node["unique_id"] for node in hooks if node["package_name"] != PACKAGE]

    @cached_property
    def ours(self) -> set[str]:
        """The unique_ids of the package's rules, as against ordinary dbt tests."""
        return {node_id for node_id in self.rules_by_node if rule_spec(self.nodes[node_id])}


def read_artifact(path: Path) -> Mapping[str, Any]:
    try:
        if path.stat().st_size > MAX_ARTIFACT_BYTES:
            raise DqcError(f"{path} is larger than the limit of {MAX_ARTIFACT_BYTES // 10**9} GB.")
        document = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise DqcError(f"There is no {path}. dbt writes it when a run ends: run dbt again.") from None
    except (ValueError, RecursionError) as error:
        raise DqcError(
            f"{path} is cut off or is not JSON ({error}). Is the disk full? Run dbt again."
        ) from None
    if not isinstance(document, dict):
        raise DqcError(f"{path} is not a file that dbt wrote.")
    return document


@contextmanager
def expecting_shape(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise DqcError(f"{path} is not dbt's {kind} ({type(error).__name__}: {error}).") from None


def read_manifest(path: Path, project: Project, known: Dag | None = None) -> Manifest:
    """`known` is the ledger's DAG, from which rules keep their keys."""
    raw, metas = read_artifact(path), Metas(project)
    with expecting_shape(path, "manifest.json"):
        nodes = {**raw["nodes"], **raw["sources"], **(raw.get("unit_tests") or {})}
        tables = {
            node_id: _table(node, nodes, metas.of(node), raw["metadata"].get("adapter_type"))
            for node_id, node in nodes.items()
            if node["resource_type"] in _TABLE_KINDS and node["package_name"] != PACKAGE
        }
        tests = [node for node in nodes.values() if node["resource_type"] in ("test", UNIT_TEST)]
        strays = {stray.node["unique_id"]: stray for stray in find_strays(raw, tests)}
        warnings = [
            f"dbt leaves out the test {stray.node['name']}: {stray.message}"
            for stray in strays.values()
            if not rule_spec(stray.node)
        ]
        ingredients = Ingredients(raw, project)
        rules = [
            _rule(node, tables, nodes, ingredients)
            for node in tests
            if node["config"].get("enabled", True) or (node["unique_id"] in strays and rule_spec(node))
        ]
        dag = Dag(
            raw["metadata"].get("project_name") or "",
            tables,
            {rule.key: rule for rule in identified(rules, known)},
            exposures={
                key: _exposure(node, raw, nodes) for key, node in (raw.get("exposures") or {}).items()
            },
        )
    dag = located(dag, known, variant_of(project.given_vars))
    faults = {key: strays[rule.node_id] for key, rule in dag.rules.items() if rule.node_id in strays}
    by_key = {key: replace(rule, node_id=None) if key in faults else rule for key, rule in dag.rules.items()}
    by_node = {rule.node_id: rule for rule in by_key.values() if rule.node_id}
    return Manifest(replace(dag, rules=by_key), raw, nodes, by_node, faults, warnings)


def rule_spec(node: Node) -> Mapping[str, Any]:
    """What the package recorded about one of its rules; empty for any other node."""
    spec = (node["config"].get("meta") or {}).get("dqc_rule")
    return json.loads(spec) if spec else {}


def _parents(node: Node) -> tuple[str, ...]:
    return tuple(dict.fromkeys((node.get("depends_on") or {}).get("nodes") or ()))


def _tables_read(node: Node, nodes: Mapping[str, Node]) -> tuple[str, ...]:
    parents: list[str] = []
    waiting = list(_parents(node))
    while waiting:  # a user-defined function or a metric passes on what it reads
        parent = nodes.get(waiting.pop(0))
        if parent and parent["resource_type"] not in _TABLE_KINDS:
            waiting += _parents(parent)
        elif parent and parent["package_name"] != PACKAGE:
            parents.append(parent["unique_id"])
    return tuple(parents)


def _exposure(node: Node, raw: Mapping[str, Any], nodes: Mapping[str, Node]) -> Exposure:
    def listed(value: Any) -> list[Any]:
        return value if isinstance(value, list) else [value] if value else []

    owner, between = node.get("owner") or {}, (raw.get(kind) or {} for kind in ("metrics", "semantic_models"))
    meta = {**(node.get("meta") or {}), **(node["config"].get("meta") or {})}.get("dqc") or {}
    addresses = listed(owner.get("email"))
    return Exposure(
        node["unique_id"],
        node["name"],
        _tables_read(node, ChainMap(nodes, *between)),  # type: ignore[arg-type]
        owner.get("name") or ", ".join(addresses),
        tuple(listed(meta.get("subscribers", addresses))),
    )


def _table(node: Node, nodes: Mapping[str, Node], meta: Mapping[str, Any], adapter: str | None) -> Table:
    if not re.fullmatch("[0-9]{1,3}", str(meta.get("lookback", 0))):
        raise DqcError(f"meta.dqc.lookback of {node['name']} must be a number of days, from 0 to 999.")
    version, materialized = node.get("version"), node["config"].get("materialized") or ""
    # dbt keeps no checksum of a large seed.
    is_fixed = materialized in ("view", "seed") and (node.get("checksum") or {}).get("name") != "path"
    return Table(
        id=node["unique_id"],
        name=node["name"] if version is None else f"{node['name']}.v{version}",
        kind=node["resource_type"],
        parents=_tables_read(node, nodes),
        tags=tuple(node.get("tags") or ()),
        meta=meta,
        materialized=materialized,
        adds_rows=materialized in ("incremental", AUDITED) and not node["config"].get("full_refresh"),
        definition=digest(node.get("checksum"), node["config"].get("column_types")) if is_fixed else "",
        is_bound=materialized == "view" and adapter == "postgres",
        home=digest(
            [without_dates(str(each.get("relation_name"))) for each in (node, *_inlined([node], nodes))]
        )[:8],
    )


def _inlined(starts: Iterable[Node], nodes: Mapping[str, Node]) -> list[Node]:
    """The parents of the ephemeral ones among these, and theirs in turn."""
    found: dict[str, Node] = {}
    waiting = list(starts)
    while waiting:
        if (node := waiting.pop())["config"].get("materialized") == "ephemeral":
            new = {key: nodes[key] for key in _parents(node) if key in nodes and key not in found}
            found |= new
            waiting += new.values()
    return list(found.values())


def _own_table(node: Node, read: list[Table]) -> Table | None:
    if attached := node.get("attached_node"):
        return next((table for table in read if table.id == attached), None)
    if len(read) == 1:
        return read[0]
    # A source's test has no attached_node, and with two tables the first may be the other one.
    model = ((node.get("test_metadata") or {}).get("kwargs") or {}).get("model", "")
    if named := re.search(r"""source\(\s*['"](.+?)['"]\s*,\s*['"](.+?)['"]""", str(model)):
        ending = f".{named[1]}.{named[2]}"
        return next((table for table in read if table.kind == "source" and table.id.endswith(ending)), None)
    return None


def _rule(
    node: Node, tables: Mapping[str, Table], nodes: Mapping[str, Node], ingredients: Ingredients
) -> Rule:
    spec, config, generic = rule_spec(node), node["config"], node.get("test_metadata") or {}
    read = [tables[parent] for parent in _parents(node) if parent in tables]
    table = _own_table(node, read)
    name = spec.get("id") or node["name"]
    key = f"{table.id if table else node['package_name']}:{name}"
    is_unit = node["resource_type"] == UNIT_TEST
    template = spec.get("template") or generic.get("name") or (UNIT_TEST if is_unit else "singular")
    by_severity: Strength = "weak" if str(config.get("severity")).lower() == "warn" else "strong"

    # Text is taken as written, not rendered, so that a new date is not an edit.
    arguments = {k: v for k, v in (generic.get("kwargs") or {}).items() if k not in ("description", "model")}
    partition = arguments.pop("partition", None)
    text = json.dumps(arguments if generic else node.get("raw_code") or node.get("checksum"), sort_keys=True)
    text = text.replace("\\r\\n", "\\n")  # a checkout on Windows
    settings = json.dumps([config.get(name) for name in _JUDGING_CONFIG])
    scope = [spec.get("vars"), [table.meta.get(name) for name in _JUDGING_META] if spec and table else None]
    written = digest(
        template,
        text,
        partition,
        by_severity,
        _A_DATE.sub("date", settings),
        _A_DATE.sub("date", json.dumps(scope)),
    )

    has_jinja = "{{" in f"{text}{partition}" or "{%" in text or "var" in text
    reached = _reached(node, f"{text} {partition}" if has_jinja else "", settings, nodes, ingredients, read)
    reads_date = DATE in reached or bool(spec and TIME_EXPRESSION.search(text + settings))
    reached.discard(DATE)
    is_aligned = (
        TIME_EXPRESSION.search(str(spec["args"].get("to_partition")))
        if "to" in spec.get("args", ())
        else reads_date and "to" not in arguments
    )
    return Rule(
        key=key if len(key) <= _MAX_KEY else f"{key[: _MAX_KEY - 17]}~{digest(key)}",
        name=name,
        table_id=table.id if table else None,
        table=table.name if table else None,
        template=template,
        strength=spec.get("strength") or by_severity,
        fingerprint=written + (digest(sorted(reached)) if reached else ""),
        column=spec.get("column") or node.get("column_name"),
        dimension=spec.get("dimension") or _DIMENSIONS.get(template),
        description=node.get("description") or spec.get("sentence") or "",
        tags=tuple(tag for tag in node.get("tags") or () if tag != _own_tag(node["unique_id"])),
        parents=tuple(table.id for table in read),
        node_id=node["unique_id"],
        reads_date=reads_date,
        zone=(spec.get("vars") or {}).get("dqc_timezone", "UTC"),
        reads_whole=tuple(each.id for each in read if table and each is not table and not is_aligned),
    )


def _reached(
    node: Node,
    jinja: str,
    settings: str,
    nodes: Mapping[str, Node],
    ingredients: Ingredients,
    read: list[Table],
) -> set[str]:
    """What a rule depends on beyond its own text, with DATE if that includes the run's date."""
    reached = set(ingredients.of(jinja))
    if not rule_spec(node):
        reached |= ingredients.of(f"test_{(node.get('test_metadata') or {}).get('name')}(")
    if node["config"].get("where"):
        reached |= ingredients.of("get_where_subquery(")
    parents = [nodes[each.id] for each in read]
    for model in (*parents, *_inlined(parents, nodes)):
        if model["config"].get("materialized") == "ephemeral":  # no build ever tells of its edits
            reached |= {digest(model["raw_code"].split()), *ingredients.of(model["raw_code"])}
    for literal in (found[0] for found in _A_DATE.finditer(settings)):  # Jinja made one that nobody wrote
        reached.add(literal if literal in ingredients.written_in(node["original_file_path"]) else DATE)
    return reached


def _own_tag(node_id: str) -> str:
    """The tag that selects one dqc rule alone."""
    return f"dqc_{node_id.rpartition('.')[2]}"
