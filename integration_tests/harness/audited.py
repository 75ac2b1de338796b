"""Projects with audited models, and what dbt did with them."""

import json

import pytest

from harness.shop import rule
from harness.targets import CLUSTERS, TARGETS, named

COLUMNS = {"id": "int", "amount": "int", "version": "int", "dt": "string"}
NO_NULLS = rule("dqc.null_count", column_name="amount")
SELECT = "select id, amount, version, dt from {{ source('raw', 'orders') }}"
DAY = "dt = '{{ dqc.time('$[yyyymmdd-1]') }}'"


def every_engine(*always):
    """Each build is a start of dbt, so `make test` takes only the targets named."""
    slow = [target.name for target in TARGETS if target not in named([*always, *CLUSTERS])]
    return pytest.mark.targets("all", slow=slow)


def start(project):
    project.warehouse.create_table("orders", COLUMNS, partition_by=["dt"])
    project.sources("orders")
    file_format = {"+file_format": "iceberg"} if project.warehouse.engine == "iceberg" else {}
    # The date comes from the environment, since new --vars would cost each build a whole parse.
    variables = {"dqc_partition": "dt=$[yyyymmdd-1]", "bizdate": "{{ env_var('DAY', '20240501') }}"}
    off = {name: {"+enabled": False} for name in ("dqc_rules", "dqc_scores")}
    project.configure(vars=variables, models={"shop": file_format, "dqc": off})


def load(project, day, version=1, amounts=(10, 20, 30)):
    """Replaces a day of May in the source."""
    project.warehouse.delete_partition("orders", dt=f"202405{day:02}")
    rows = [(day * 100 + at, amount, version, f"202405{day:02}") for at, amount in enumerate(amounts)]
    project.warehouse.insert("orders", rows)


def model(project, name, sql=SELECT, tests=(NO_NULLS,), dqc=None, **config):
    settings = {"materialized": "dqc_audited", **config, **({"meta": {"dqc": dqc}} if dqc else {})}
    project.write(f"models/{name}.sql", sql)
    entry = {"name": name, "config": settings, "tests": list(tests)}
    project.write(f"models/{name}.yml", {"version": 2, "models": [entry]})


def build(project, day, *arguments, command="build"):
    return project.dbt(command, *arguments, env={"DAY": f"202405{day:02}"})


def fates(run):
    """dbt's status for each of the project's models."""
    rows = (row for row in run.run_results["results"] if row["unique_id"].startswith("model.shop."))
    return {row["unique_id"].rpartition(".")[2]: row["status"] for row in rows}


def said(run, name):
    [row] = (row for row in run.run_results["results"] if row["unique_id"] == f"model.shop.{name}")
    return row["message"]


def reports(run, name):
    """The results of a model's rules, as their test nodes give them."""
    rows = (row for row in run.run_results["results"] if f"_{name}_" in row["unique_id"])
    texts = (row["compiled_code"].split("'")[-2] for row in rows if "dqc_result" in row["compiled_code"])
    return [json.loads(text)["results"][0] for text in texts]


def days(project, table):
    """{day of May: the version of each of its rows}."""
    found = {}
    for dt, version in project.warehouse.execute(f"select dt, version from {table}"):
        found.setdefault(int(dt[6:]), []).append(version)
    return found


def aside(project):
    return {name for name in project.warehouse.tables() if "__dqc_" in name}
