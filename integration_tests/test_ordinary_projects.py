"""What ordinary dbt projects do, and dqc's own examples never did."""

import json
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from harness.shop import DAY, JSON, landed, models, rule, verdicts
from rules.support import results
from standins import Webhook

pytestmark = pytest.mark.targets("duckdb-1.11")
LINES = pytest.mark.targets("duckdb", slow=["duckdb-1.12"])
NEWEST = pytest.mark.targets("duckdb-1.12")
PARTITION = "dt=$[yyyymmdd-1]"
ON_THE_DAY = {"bizdate": 20240501}


def described(project, *entries, path="models/schema.yml"):
    project.write(path, {"version": 2, "models": list(entries)})


def named(name, template, **arguments):
    return {f"dqc.{template}": {"name": name, "arguments": arguments}}


def values(project):
    """Each rule's value, which the runner and plain dbt must agree on."""
    by_runner = {one["rule"]: one["value"] for one in project.dqc("check", *DAY, *JSON).json["results"]}
    assert by_runner == {k: one["value"] for k, one in results(project.dbt("test", vars=ON_THE_DAY)).items()}
    return by_runner


@LINES
def test_the_rules_of_a_disabled_model_are_ignored(project):
    landed(project, log=({1: [1]}, ["dqc.row_count"]))
    project.write("models/old.sql", "{{ config(enabled=false) }} select 1")
    described(project, {"name": "old", "tests": ["dqc.row_count"]})

    project.dbt("build", vars=ON_THE_DAY).expect(0)

    assert verdicts(project.dqc("check", *DAY, *JSON).expect(0).json) == {"log.row_count": "pass"}


@LINES
def test_a_rule_on_a_misspelt_model_is_an_error_that_alerts_and_holds_nothing(project):
    landed(project, log=({1: [1]}, []))
    models(project, orders="LOG", report="orders")
    described(project, {"name": "order", "tests": ["dqc.row_count", {"not_null": {"column_name": "id"}}]})
    with Webhook() as hook:
        project.write("dqc.yml", {"channels": {"hook": hook.channel}, "subscriptions": [{"channel": "hook"}]})
        run = project.dqc("run", *DAY, *JSON).expect(1)

    assert (verdicts(run.json), run.json["blocked"]) == ({"order.row_count": "error"}, [])
    assert "Did you mean orders?" in json.dumps(hook.bodies)
    assert "dbt leaves out the test not_null_order_id" in run.stderr
    assert "report" in project.warehouse.tables()
    assert "Did you mean orders?" in project.dqc("trial", *DAY, "-s", "orders").expect(1).stdout


def test_a_relationship_to_a_misspelt_model_holds_back_what_it_guards(project):
    landed(project, log=({1: [1]}, []))
    models(project, orders="LOG", people="LOG", report="orders")
    orphans = rule("dqc.relationship", column_name="id", to="ref('peple')", field="id")
    described(project, {"name": "orders", "tests": [orphans]})

    outcome = project.dqc("run", *DAY, *JSON).expect(1).json

    assert (outcome["blocked"], "Did you mean people?" in outcome["results"][0]["message"]) == (
        ["report"],
        True,
    )
    assert "report" not in project.warehouse.tables()


def test_a_rule_may_be_enabled_on_some_dates_of_a_range(project):
    second = {
        "dqc.row_count": {"config": {"enabled": "{{ (var('bizdate') | string == '20240502') | as_bool }}"}}
    }
    landed(project, log=({1: [1], 2: [1]}, ["dqc.table_not_empty", second]))
    models(project, m_log="LOG")

    run = project.dqc("run", "--bizdate", "20240501..20240502", *JSON).expect(0)

    assert [len(json.loads(line)["results"]) for line in run.stdout.splitlines()] == [1, 2]


def test_a_hook_that_loads_the_partition_runs_for_each_date_of_a_trial(project):
    landed(project, log=({}, ["dqc.row_count"]))
    load = f"insert into {project.warehouse.schema}.log values ('{{{{ var('bizdate') }}}}', 1)"
    project.configure(vars={"dqc_partition": PARTITION}, **{"on-run-start": [load]})

    project.dqc("trial", "--bizdate", "20240501..20240503").expect(0)


@LINES
def test_an_ephemeral_model_is_checked_as_dbt_compiles_it(project):
    landed(project, log=({1: [1, 2, 3, 4, 5, 6]}, []))
    project.write(
        "dbt_packages/lib/dbt_project.yml", {"name": "lib", "version": "1.0.0", "vars": {"most": 4}}
    )
    project.write(
        "packages.yml", {"packages": [{"local": "dbt_packages/dqc"}, {"local": "dbt_packages/lib"}]}
    )
    log, hidden = "select * from {{ source('raw', 'log') }} where", "{{ config(materialized='ephemeral') }}"
    project.write("dbt_packages/lib/macros/less.sql", "{% macro less(n) %}id <= {{ n }}{% endmacro %}")
    project.write("dbt_packages/lib/models/theirs.sql", f"{hidden} {log} {{{{ less(var('most', 9)) }}}}")
    project.write("macros/hide.sql", f"{{% macro hide() %}}{hidden}{{% endmacro %}}")
    sql = {
        "by_config": f"{hidden}{{{{ config(most=1) }}}} {log} id <= {{{{ config.get('most', 9) }}}}",
        "ab": f"{{{{ hide() }}}} {log} id <= length('{{{{ this.name }}}}')",
        "abc": f"{hidden} {log} id <= length('{{{{ model.name }}}}')",
        "by_package": f"{hidden} select * from {{{{ ref('lib', 'theirs') }}}}",
    }
    for name, text in sql.items():
        project.write(f"models/{name}.sql", text)
        project.write(f"models/{name}_built.sql", f"select * from {{{{ ref('{name}') }}}}")
    described(project, *({"name": name, "tests": [named(f"rows_{name}", "row_count")]} for name in sql))
    project.dbt("run").expect(0)

    built = {name: project.warehouse.execute(f"select count(*) from {name}_built")[0][0] for name in sql}

    assert list(built.values()) == [1, 2, 3, 4]
    assert values(project) == {f"rows_{name}": rows for name, rows in built.items()}


@LINES
def test_meta_is_inherited_key_by_key(project):
    def meta(**keys):
        return {"meta": {"dqc": keys}}

    project.warehouse.create_table("log", {"dt": "string", "id": "int"}, [("20240430", 1)])
    table = {"name": "log", "config": meta(allow_empty=False), "tests": [named("in_source", "row_count")]}
    source = {"name": "raw", "schema": project.warehouse.schema, "config": meta(owner="ann@example.com")}
    project.write("models/sources.yml", {"version": 2, "sources": [{**source, "tables": [table]}]})
    everything = "select * from {{ source('raw', 'log') }}"
    project.write("models/a/b/in_folder.sql", everything)
    project.write("models/in_yaml.sql", "{{ config(meta={'dqc': {'allow_empty': false}}) }} " + everything)
    described(
        project,
        {"name": "in_folder", "config": meta(allow_empty=False), "tests": [named("in_folder", "row_count")]},
        {"name": "in_yaml", "config": meta(partition=PARTITION), "tests": [named("in_yaml", "row_count")]},
    )
    dated, owned = (
        {"+meta": {"dqc": {"partition": PARTITION}}},
        {"+meta": {"dqc": {"owner": "bo@example.com"}}},
    )
    project.configure(models={"shop": {**owned, "a": dated}}, sources={"shop": dated})
    mail = {"type": "file", "path": "mail"}
    project.write("dqc.yml", {"channels": {"mail": mail}})
    project.dbt("run", vars=ON_THE_DAY).expect(0)

    assert values(project) == {"in_source": 0, "in_folder": 0, "in_yaml": 0}
    letters = {path.stem.partition("-")[2]: path.read_text() for path in project.path.glob("mail/*.txt")}
    assert "in_source" in letters["ann@example.com"]
    assert "in_folder" in letters["bo@example.com"] and "in_yaml" in letters["bo@example.com"]


@pytest.mark.targets("duckdb-1.11", "duckdb-1.12")
def test_the_target_is_the_one_that_dbt_takes_from_dotenv(project, target):
    landed(project, log=({1: [1]}, ["dqc.row_count"]))
    models(project, m_log="LOG")
    project.configure(vars={"dqc_partition": PARTITION}, models={"shop": {"+materialized": "table"}})
    project.profile(targets=("dev", "prod"))
    project.write(
        ".env", "DBT_TARGET=prod\nDBT_EMPTY=true\nDBT_ENGINE_EMPTY=true\nDBT_ENGINE_WARN_ERROR=true\n"
    )
    used, other = ("prod", "dev") if target.line == "1.12" else ("dev", "prod")

    assert project.dqc("run", *DAY, *JSON).expect(0).json["target"] == used

    assert project.warehouse.execute("select count(*) from m_log") == [(1,)]
    assert project.warehouse.execute("select distinct target_name from dqc_results") == [(used,)]
    project.dqc("gate", "m_log", *DAY).expect(0)
    project.dqc("gate", "m_log", *DAY, "--target", other).expect(1)


@NEWEST
@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_the_time_zone_may_be_in_vars_yml(project, zone):
    landed(project, log=({1: [1]}, ["dqc.row_count"]))
    project.configure()
    project.write("vars.yml", {"vars": {"dqc_timezone": zone}})

    checked = project.dqc("check", "--bizdate", "yesterday", *JSON).expect(0).json["bizdate"]

    assert checked == str(datetime.now(ZoneInfo(zone)).date() - timedelta(days=1))


def test_a_full_refresh_from_the_environment_is_one(project):
    landed(project, log=({1: [1], 2: [1]}, []))
    day = "select * from {{ source('raw', 'log') }} where dt = '{{ var('bizdate') }}'"
    project.write("models/m_days.sql", "{{ config(materialized='incremental') }} " + day)
    models(project, m_report="m_days")
    described(project, {"name": "m_days", "tests": ["dqc.row_count"]})
    span, refresh = ("--bizdate", "20240501..20240502"), {"DBT_FULL_REFRESH": "true"}
    project.dqc("run", *span).expect(0)

    assert "Give it one date" in project.dqc("run", *span, env=refresh).expect(2).stderr
    project.dqc("run", "--bizdate", "20240502", env=refresh).expect(0)
    assert "rebuilt" in project.dqc("gate", "m_report", *DAY).expect(1).stdout


@pytest.mark.targets("duckdb-1.11", "duckdb-1.12")
def test_a_microbatch_model_gets_the_dates_batches(project):
    rows = [(datetime(2024, 5, day, 12),) for day in (1, 2, 3)]
    project.warehouse.create_table("log", {"happened": "timestamp"}, rows)
    project.sources({"name": "log", "config": {"event_time": "happened"}})
    batches = "incremental_strategy='microbatch', event_time='happened', batch_size='day', begin='2024-05-01'"
    select = "select * from {{ source('raw', 'log') }}"
    project.write("models/events.sql", f"{{{{ config(materialized='incremental', {batches}) }}}} {select}")

    for day in ("20240502", "20240501", "20240502"):
        project.dqc("run", "--bizdate", day).expect(0)

    assert sorted(project.warehouse.execute("select happened from events")) == rows[:2]


@LINES
def test_a_run_leaves_dbts_artifacts_with_a_row_for_each_rule(project):
    landed(project, log=({1: [None]}, ["dqc.row_count"]))
    models(project, m_clean="LOG", m_report="m_clean")
    described(
        project, {"name": "m_clean", "tests": ["dqc.row_count", rule("dqc.null_count", column_name="id")]}
    )

    outcome = project.dqc("run", *DAY, *JSON).expect(1).json

    def statuses():
        rows = json.loads((project.path / "target/run_results.json").read_bytes())["results"]
        return {row["unique_id"]: row["status"] for row in rows if row["unique_id"].split(".")[1] == "shop"}

    by_runner = statuses()
    assert "log" in (project.path / "target/compiled/shop/models/m_clean.sql").read_text()
    assert "log" in project.manifest["nodes"]["model.shop.m_clean"]["compiled_code"]
    assert verdicts(project.dqc("enforce", *JSON).expect(1).json) == verdicts(outcome)
    assert "dqc red: m_clean.null_count.id" in project.dbt("retry").expect(1).stdout
    project.dbt("build", vars=ON_THE_DAY).expect(1)
    assert by_runner == statuses()


def test_doctor_and_compare_reach_a_connection_alike(project):
    landed(project, log=({1: [1]}, []))
    project.write("far/profiles.yml", {"far": {"target": "a", "outputs": {"a": {"type": "duckdb"}}}})
    query = {"connection": "far", "sql": "select 0"}
    indicator = {"name": "none", "type": "validity", "measures": ["n"], "expect": "= 0", "target": query}
    connections = {"far": {"profile": "far", "profiles_dir": "far"}}
    project.write("dqc.yml", {"connections": connections, "indicators": [indicator]})

    project.dqc("compare").expect(0)

    assert "far answers" in project.dqc("doctor").expect(0).stdout


def test_a_rule_that_is_selected_through_the_other_table_that_it_reads(project):
    landed(project, sales=({1: [1], 2: [1]}, []), people=({1: [1], 2: [1]}, []))
    for name, source in (("orders", "sales"), ("customers", "people")):
        day = f"select * from {{{{ source('raw', '{source}') }}}} where dt = '{{{{ var('bizdate') }}}}'"
        project.write(f"models/{name}.sql", "{{ config(materialized='table') }} " + day)
    project.write("models/both.sql", "select o.id from {{ ref('orders') }} o, {{ ref('customers') }} c")
    orphans = rule("dqc.relationship", column_name="id", to="ref('customers')", field="id")
    described(project, {"name": "orders", "tests": [orphans]})
    project.dqc("run", *DAY).expect(0)
    project.warehouse.execute("update people set id = 2 where dt = '20240501'")

    assert project.dqc("run", *DAY, "-s", "customers+", *JSON).expect(1).json["blocked"] == ["both"]
    early = project.dqc("run", "--bizdate", "20240502", "-s", "customers").expect(0)
    assert "is left until orders has this date" in early.stderr


def test_an_empty_model_file_is_left_out_as_dbt_does(project):
    landed(project, log=({1: [1]}, ["dqc.row_count"]))
    project.write("models/to_do.sql", "\n")

    project.dqc("run", *DAY).expect(0)


@LINES
def test_dbt_retry_builds_what_a_rule_with_two_tables_held_back(project):
    landed(project, orders=({1: [2]}, []), people=({1: [1]}, []))
    models(project, m_orders="ORDERS", m_people="PEOPLE", m_report="m_orders")
    orphans = rule("dqc.relationship", column_name="id", to="ref('m_people')", field="id")
    described(project, {"name": "m_orders", "tests": [orphans]})
    project.dqc("run", *DAY).expect(1)
    project.warehouse.execute("update orders set id = 1")

    project.dbt("retry").expect(0)

    assert "m_report" in project.warehouse.tables()
