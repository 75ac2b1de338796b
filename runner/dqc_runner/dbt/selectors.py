"""dbt cannot select by unique_id, so these are the words that come nearest."""

from __future__ import annotations

import re
from collections.abc import Collection, Set
from dataclasses import replace

from dqc_runner.dbt.manifest import PACKAGE, Manifest, own_tag
from dqc_runner.dbt.settings import Settings

RUNNABLE = ("model", "seed", "snapshot", "function")


def selectors(manifest: Manifest, node_ids: Collection[str]) -> list[str]:
    """A selector for each node, which selects no other model."""
    if not node_ids:
        return []
    # An fqn also selects all that it is a prefix of: a folder of that name, or a model's unit tests.
    paths = [".".join(node.get("fqn") or ()).split(".") for node in manifest.nodes.values()]
    prefixes = {".".join(path[:length]) for path in paths for length in range(1, len(path))}
    seen: set[str] = set()
    for path in map(".".join, paths):
        (prefixes if path in seen else seen).add(path)

    words = []
    for node_id in sorted(node_ids):
        node = manifest.nodes[node_id]
        fqn = ".".join(node["fqn"])
        if own_tag(node_id) in (node.get("tags") or ()):
            words.append(f"tag:{own_tag(node_id)}")
        elif fqn in prefixes:
            file = re.split(r"[\\/]", node["original_file_path"])[-1]
            words.append(f"fqn:{_plain(fqn)},resource_type:{node['resource_type']},file:{_plain(file)}")
        else:
            words.append(f"fqn:{_plain(fqn)}")
    return words


def exactly(manifest: Manifest, node_ids: Collection[str]) -> list[str]:
    """Arguments that select these nodes and none of their other tests."""
    return ["--indirect-selection", "empty", "--select", *selectors(manifest, node_ids)]


def without_ours(settings: Settings, manifest: Manifest, ordinary: Collection[str]) -> list[str]:
    """Arguments that select `ordinary`, the tests that the user's own select beside the package's rules."""
    # Excluding a tag also excludes the tests of a table that has it.
    others = (node for node_id, node in manifest.nodes.items() if node_id not in manifest.ours)
    if (
        settings.selector
        or settings.narrowed_by_environment
        or any(PACKAGE in (n.get("tags") or ()) for n in others)
    ):
        return exactly(manifest, ordinary)
    return list(replace(settings, exclude=(*settings.exclude, f"tag:{PACKAGE}")).words("select", "exclude"))


def narrowest(settings: Settings, manifest: Manifest, selected: Set[str], wanted: Set[str]) -> list[str]:
    """Arguments that select `wanted`, where the user's own select `selected`.

    dbt walks the graph once for each word, so this prefers the user's words plus the difference.
    """
    rules = manifest.rules_by_node
    runnable = {
        node_id
        for node_id in selected & manifest.nodes.keys()
        if (node := manifest.nodes[node_id])["resource_type"] in RUNNABLE or node_id in rules
        if node["config"].get("materialized") != "ephemeral"
    }
    added, dropped = wanted - selected, runnable - wanted
    if not (added or dropped):
        return list(settings.words("select", "exclude", "selector"))
    # Excluding a table also excludes each test that reads it.
    read = {parent for node_id in wanted & rules.keys() for parent in rules[node_id].parents}
    if (
        settings.selector
        or settings.narrowed_by_environment
        or (added and (settings.exclude or not settings.select))
        or not read.isdisjoint(dropped)
        or len(added) + len(dropped) > len(wanted)
    ):
        return exactly(manifest, wanted)
    select = (*settings.select, *selectors(manifest, added))
    exclude = (*settings.exclude, *selectors(manifest, dropped))
    return list(replace(settings, select=select, exclude=exclude).words("select", "exclude"))


def _plain(text: str) -> str:
    return re.sub(r"[\s,+@*\[\]]", "?", text)  # dbt's own syntax; its wildcard stands in
