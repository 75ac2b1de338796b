"""Choose how `dqc check` has rules judged.

`dbt test` costs a node for each rule. The package's `check_rules` costs none, but it runs no hooks, and needs
more starts of dbt: one to list a selection, and one for ordinary tests. So it is taken only where it gives
the same verdicts, and is likely to be quicker.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path

from dqc_runner.dbt.manifest import PACKAGE, Manifest, digest
from dqc_runner.dbt.mentions import needs_dbt_test
from dqc_runner.dbt.settings import Settings
from dqc_runner.model import Dag, Rule, When

# dbt test spends as long on this many rules as on starting. On Hive each opens a session.
_RULES_WORTH_A_START = 120
_RULES_WORTH_A_START_ON_HIVE = 15
# Jinja other than a ref, a source or a plain var may read the date.
_OPAQUE = r"\{%|\{\{(?![\s-]*(ref|source|config|get_where_subquery|env_var|var)\W)|var\W+(bizdate|cyctime)"


def prefers_operation(settings: Settings, known: Dag | None) -> bool:
    """`known` is the DAG of the last run. It bears only on speed, so it may be out of date."""
    ours, ordinary = (
        _last_counts(settings) if settings.selects else _counts(known.rules.values() if known else ())
    )
    more_starts = settings.selects + (ordinary > 0)
    is_hive = settings.output.get("type") == "hive"
    if ours < more_starts * (_RULES_WORTH_A_START_ON_HIVE if is_hive else _RULES_WORTH_A_START):
        return False
    is_serial = str(settings.threads or settings.output.get("threads", 1)) == "1"
    return (is_serial or settings.uses_plugin) and not needs_dbt_test(settings)


def suits_a_range(settings: Settings) -> bool:
    """One grouped scan for many dates beats any number of threads. See also `bound_to_vars`."""
    return len(settings.whens) > 1 and not needs_dbt_test(settings)


def note_selection(settings: Settings, rules: Collection[Rule]) -> None:
    """Keep the size of a selection, to choose by next time."""
    with suppress(OSError):
        _counts_file(settings).write_text("{} {}".format(*_counts(rules)))


def _counts(rules: Collection[Rule]) -> tuple[int, int]:
    """The package's rules, and ordinary dbt tests."""
    kinds = [PACKAGE in rule.tags for rule in rules if rule.node_id]
    return kinds.count(True), kinds.count(False)


def _last_counts(settings: Settings) -> tuple[int, int]:
    with suppress(OSError, ValueError):
        ours, ordinary = map(int, _counts_file(settings).read_text().split())
        return ours, ordinary
    return 0, 0


def _counts_file(settings: Settings) -> Path:
    return settings.root / ".dqc" / f"selection-{digest(settings.words('select', 'exclude', 'selector'))}"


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
