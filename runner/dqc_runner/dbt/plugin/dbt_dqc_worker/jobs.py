"""The manifest for one invocation: the nodes that dqc chose, and one test node for each group of rules."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any

from dbt.contracts.graph.manifest import MacroManifest
from dbt.graph.selector_methods import TagSelectorMethod
from dbt.parser.manifest import ManifestLoader
from dbt.task.runnable import GraphRunnableTask
from dbt.version import __version__
from jinja2.defaults import DEFAULT_NAMESPACE

from . import dates

_CHOSEN = "dqc_chosen"


class _Runner:
    """What macros see as `dqc_runner`."""

    job: dict[str, Any]

    def read_date(self, node_id: str) -> bool:
        return not dates.readers.isdisjoint([node_id, dates.PROJECT, *self.job["hooks"]])

    def attempt(self, row: dict[str, Any], caller: Callable[[], str]) -> str:
        """Jinja can swallow an error, but cannot keep its words."""
        try:
            caller()
        except Exception as error:
            row["error"] = str(error)
        return ""


_runner = _Runner()


def install() -> None:
    _runner.job = {"store": False, "names": {}}
    DEFAULT_NAMESPACE["dqc_runner"] = _runner
    search = TagSelectorMethod.search

    # dbt cannot select by unique_id, and walks the whole graph for each name.
    def search_chosen(method: Any, included: set[str], tag: str) -> Any:
        return (
            iter(included & {*_runner.job["nodes"], *_runner.job["groups"]})
            if tag == _CHOSEN
            else search(method, included, tag)
        )

    TagSelectorMethod.search = search_chosen
    # Another dbt may be writing to the project's target folder.
    GraphRunnableTask.result_path = lambda task: _runner.job["results"]


def prepare(parsed: Any, job: dict[str, Any]) -> Any:
    """dbt compiles nodes in place, so it gets copies, and `parsed` serves the next date too."""
    _runner.job = job
    job.update(rows={}, holding=set(job["holding"]))
    manifest, chosen = replace(parsed), set(job["nodes"])
    manifest.nodes = {
        key: deepcopy(node)
        if key in chosen or node.is_ephemeral or node.resource_type == "operation"
        else node
        for key, node in parsed.nodes.items()
        if key in chosen or node.resource_type != "test"  # dbt would link each to every model below it
    }
    groups = {
        key: _group_node(key, [parsed.nodes[rule] for rule in rules]) for key, rules in job["groups"].items()
    }
    manifest.nodes.update(groups)
    for key, others in job["order"].items():  # an audit reads these, so dbt must build them first
        manifest.nodes[key].depends_on.nodes += others
    flat = {key: manifest.nodes[key].to_dict(omit_none=False) for key in (*groups, *job["order"])}
    manifest.flat_graph = {**parsed.flat_graph, "nodes": {**parsed.flat_graph["nodes"], **flat}}
    manifest.build_flat_graph = lambda: None  # deferral would rebuild `graph` without the rules
    manifest.write = lambda path: None  # the runner publishes the whole one
    if __version__.startswith("1.7."):  # its adapter would parse every macro again
        ManifestLoader.load_macros = lambda *arguments, **named: MacroManifest(parsed.macros)
    return manifest


def _group_node(key: str, rules: list[Any]) -> Any:
    node = deepcopy(rules[0])
    node.unique_id = key
    node.name = node.alias = key.split(".")[2]
    node.path, node.fqn = f"{node.name}.sql", [node.package_name, node.name]
    node.raw_code = "{{ dqc.judge_group() }}"
    node.column_name = node.relation_name = None
    node.test_metadata.name, node.test_metadata.kwargs = "rules", {}
    node.depends_on.nodes = sorted({parent for rule in rules for parent in rule.depends_on.nodes})
    config = node.config
    config.severity, config.meta, config.where = "ERROR", {}, None
    config.store_failures, config.store_failures_as = False, None
    return node
