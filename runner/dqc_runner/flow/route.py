"""Choose how `dqc check` has rules judged.

`dbt test` costs a node for each rule, and a full parse for each new date. The package's `check_rules` costs
no node, and no parse unless the project reads the date, but it runs no hooks and selects nothing. So it is
taken only where it gives the same verdicts, and is likely to be quicker.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from os import walk
from pathlib import Path

from dqc_runner import yaml_files
from dqc_runner.dbt.manifest import PACKAGE, Manifest
from dqc_runner.dbt.settings import Settings, dbt_env
from dqc_runner.errors import DqcError
from dqc_runner.model import Dag, When

_RULES_WORTH_A_START = 150  # dbt test spends as long on this many as on starting
_FOLDERS = ("model", "macro", "test", "seed", "snapshot", "analysis")
_ENDINGS = (".sql", ".yml", ".yaml", ".py", ".j2", ".jinja", ".jinja2")
_HOOKS = rb"on-run-(start|end)|materialization\s+test"
_TEST_CONFIGS = rb"(store_failures\w*|sql_header)\W*:"
_DATES = rb"(?<!\$)(?<!\$\{)(?<!system\.)(bizdate|cyctime)|dqc\s*\.\s*(time|partition_filter)"
_RULES = rb"dqc\.\w"  # another package's rules see vars and macros of its own, which an operation does not
# Jinja other than a ref, a source or a plain var may read the date.
_OPAQUE = r"\{%|\{\{(?![\s-]*(ref|source|config|get_where_subquery|env_var|var)\W)|var\W+(bizdate|cyctime)"


def prefers_operation(settings: Settings, known: Dag | None) -> bool:
    """`known` is the DAG of the last run. It bears only on speed, so it may be out of date."""
    if settings.words("select", "exclude", "selector") or settings.narrowed_by_environment:
        return False
    rules = [rule for rule in known.rules.values() if rule.node_id] if known else []
    ours = [rule for rule in rules if PACKAGE in rule.tags]
    if len(ours) < len(rules) and len(ours) < _RULES_WORTH_A_START:
        return False  # the ordinary tests would need a second start
    is_serial = str(settings.threads or settings.output.get("threads", 1)) == "1"
    return (is_serial or settings.uses_plugin) and not _needs_tests(settings)


def reads_the_date(settings: Settings) -> bool:
    """Whether the project's own Jinja may need the date as a var."""
    return _mentions(settings, _DATES, _DATES)


def suits_a_range(settings: Settings) -> bool:
    """One grouped scan for many dates beats any number of threads. See also `bound_to_vars`."""
    return len(settings.whens) > 1 and not _needs_tests(settings)


def bound_to_vars(manifest: Manifest, when: When) -> set[str]:
    """Rules that may take the date from a var, which the operation cannot move. `when` is the parse's."""
    spellings = "|".join(f"{when.bizdate:%Y{mark}%m{mark}%d}" for mark in ("", "-", "/"))
    rewrites_where = any(
        macro["name"].endswith("get_where_subquery") and macro["package_name"] != "dbt"
        for macro in manifest.raw["macros"].values()
    )

    @cache
    def table_is_bound(table_id: str) -> bool:
        node, table = manifest.nodes[table_id], manifest.dag.tables[table_id]
        if re.search(spellings, repr((node.get("relation_name"), table.meta))):
            return True
        return table.materialized == "ephemeral" and (
            bool(re.search(_OPAQUE, node["raw_code"])) or any(map(table_is_bound, table.parents))
        )

    def is_bound(node_id: str) -> bool:
        node = manifest.nodes[node_id]
        # In a rule's arguments the package's own macros follow the operation's date.
        written = re.sub(r"\{\{\s*dqc\.", "", repr(node["test_metadata"]))
        return bool(
            re.search(_OPAQUE, written)
            or re.search(spellings, repr((node["config"].get("where"), node["config"]["meta"])))
            or (rewrites_where and node["config"].get("where"))
            or any(map(table_is_bound, manifest.rules_by_node[node_id].parents))
        )

    return set(filter(is_bound, manifest.ours))


def _needs_tests(settings: Settings) -> bool:
    return bool(dbt_env("DEFER")) or _mentions(
        settings, _HOOKS + b"|" + _TEST_CONFIGS, _HOOKS + b"|" + _RULES
    )


def _mentions(settings: Settings, in_project: bytes, in_packages: bytes) -> bool:
    """Whether a pattern is in any file that dbt reads. What cannot be read counts as a mention."""
    others = [folder for folder in settings.packages_path.glob("*") if folder.name != PACKAGE]
    try:
        return (
            not (settings.packages_path / PACKAGE).is_dir()
            or bool(re.search(in_project, repr((settings.output, list(settings.vars.values()))).encode()))
            or any(re.search(in_project, file.read_bytes()) for file in _files(settings.root))
            or any(re.search(in_packages, file.read_bytes()) for root in others for file in _files(root))
        )
    except (DqcError, OSError):
        return True


def _files(root: Path) -> Iterator[Path]:
    project = root / "dbt_project.yml"
    if not project.is_file():
        return
    yield project
    declared = yaml_files.read_mapping(project)
    for kind in _FOLDERS:
        for folder in declared.get(f"{kind}-paths") or ["analyses" if kind == "analysis" else f"{kind}s"]:
            if "{" in str(folder):
                raise DqcError(f"{kind}-paths holds Jinja")
            for parent, _, names in walk(root / str(folder), followlinks=True):  # as dbt does
                files = (Path(parent, name) for name in names if name.endswith(_ENDINGS))
                yield from filter(Path.is_file, files)
