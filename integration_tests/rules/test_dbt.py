"""Rules as dbt citizens: statuses, refusals at parse time, compile, and the projects that they meet."""

import json
import re

import pytest

from rules.support import VARS, case, declare, dt, results

LINES = pytest.mark.targets("duckdb", slow=["duckdb-1.12"])
DUCKDB = pytest.mark.targets("duckdb-1.11")
ORDERS = f"select 1 as id, '{dt()}' as dt union all select 1, '{dt()}' union all select 2, '{dt(1)}'"


def rule(template, config=None, **arguments):
    name = {"name": arguments.pop("name")} if "name" in arguments else {}
    return {f"dqc.{template}": name | {"arguments": arguments, "config": config or {}}}


def models(project, folder="models", **tests):
    entries = [{"name": name, "tests": rules} for name, rules in tests.items()]
    project.write(f"{folder}/schema.yml", {"version": 2, "models": entries})


@LINES
def test_build_gates_by_strength(project):
    red = {"expect": "= 0"}
    tests = {
        "strong": [rule("row_count", name="strong_red", **red)],
        "mild": [
            rule("row_count", name="weak_red", strength="weak", **red),
            rule("row_count", name="info_red", strength="info", **red),
            rule("row_count", {"severity": "warn"}, name="severity_red", **red),
            rule("row_count", name="strong_orange", orange_if="> 1"),
            rule("fluctuation", name="unjudged", baseline="7d", red="1%"),
            rule("null_count", name="passing", column_name="id"),
        ],
    }
    for name in tests:
        project.write(f"models/{name}.sql", ORDERS)
        project.write(f"models/below_{name}.sql", f"select * from {{{{ ref('{name}') }}}}")
    models(project, **tests)
    project.write("models/lax/lax.sql", ORDERS)
    lax = [
        rule("row_count", name="folder_red", **red),
        rule("row_count", name="folder_strong", strength="strong", **red),
    ]
    models(project, "models/lax", lax=lax)
    project.configure(tests={"shop": {"lax": {"+severity": "warn", "+error_if": "> 99"}}})

    run = project.dbt("build", vars=VARS).expect(1)
    statuses = {name: result["status"] for name, result in results(run).items()}
    assert statuses == dict.fromkeys(statuses, "warn") | {
        "strong_red": "fail",
        "folder_strong": "fail",
        "passing": "pass",
    }
    assert {"below_strong", "below_mild"} & project.warehouse.tables() == {"below_mild"}
    assert "dqc red: strong_red [dt=20240501]: 2 rows, expected = 0" in run.stdout


REFUSALS = {
    "no argument 'expcet'. Did you mean expect?": ("row_count", {"expcet": "> 0"}),
    "both expect and alert_if": ("row_count", {"expect": "> 0", "alert_if": "< 1"}),
    "'=> 0' cannot be read": ("row_count", {"expect": "=> 0"}),
    "Put the lower end first": ("row_count", {"expect": "between 9 and 1"}),
    "strength cannot be 'high'": ("row_count", {"strength": "high"}),
    "does not count rows": ("avg", {"column_name": "id", "expect": "< 5%"}),
    "it has no limit": ("avg", {"column_name": "id"}),
    "needs a column": ("null_count", {}),
    "must be a percentage": ("fluctuation", {"red": 0.1}),
    "swap them": ("fluctuation", {"orange": "50%", "red": "10%"}),
    "baseline '7x' is not known": ("fluctuation", {"red": "1%", "baseline": "7x"}),
    "Did you mean row_count?": ("anomaly", {"metric": "rowcount"}),
    "needs min or max": ("value_range", {"column_name": "id"}),
    "values must be a list": ("allowed_values", {"column_name": "id", "values": "a, b"}),
    "format cannot be 'phone'": ("pattern", {"column_name": "id", "format": "phone"}),
    "must be a duration": ("freshness", {"column_name": "id", "red": 30}),
    "no template 'nope'": ("custom_sql", {"template": "nope", "expect": 0}),
    "through ${partition}": ("custom_sql", {"sql": "select 1", "filter": "id = 1", "expect": 0}),
    "to must be ref": ("relationship", {"column_name": "id", "to": "orders", "field": "id"}),
    "dqc_time_dialect": ("row_count", {"partition": "dt=${yyyyMMdd}"}),
    "is not key=value": ("row_count", {"partition": "20240501"}),
    "no argument 'keep_rows'": ("row_count", {"keep_rows": 5}),
    "error_if would override": ("row_count", {"config": {"error_if": "> 5"}}),
    "contradicts severity": ("row_count", {"strength": "strong", "config": {"severity": "warn"}}),
}


@LINES
def test_wrong_rules_are_refused_at_parse_time(project):
    cases = {
        f"r{n}": case("t", template, "error", **args) for n, (template, args) in enumerate(REFUSALS.values())
    }
    declare(project, cases)
    assert "dqc: r0: row_count has no argument 'expcet'" in project.dbt("parse").expect(2).stdout
    logged = re.findall(
        r"dqc_refused (.*)", project.dbt("parse", env={"DQC_REPORT_ALL": "1"}).expect(0).stdout
    )
    messages = {one["node"].split(".")[2]: one["message"] for one in map(json.loads, logged)}
    for name, words in zip(cases, REFUSALS, strict=True):
        assert words in messages[name]


@DUCKDB
def test_a_rule_needs_a_date_only_for_a_dated_partition(project):
    project.write("models/orders.sql", ORDERS)
    models(
        project, orders=[rule("row_count", name="dated"), rule("row_count", name="whole", partition="none")]
    )
    project.configure(vars={"dqc": {"dqc_partition": VARS["dqc_partition"]}})
    found = results(project.dbt("build").expect(1))
    assert "needs a business date" in found["dated"]["message"]
    assert found["whole"]["value"] == 3


@pytest.mark.targets("duckdb-1.11", "mariadb", "hive-1.7", "postgres")
def test_compile_shows_a_sentence_and_sql_to_paste(project):
    columns = {"id": "int", "order": "string", "at": "timestamp", "dt": "string"}
    project.warehouse.create_table("t", columns, [(1, "a", None, dt())], partition_by=["dt"])
    arguments = {
        "table_not_empty": {},
        "null_count": {"column_name": "order", "strength": "weak"},
        "avg": {"column_name": "id", "expect": "> 0"},
        "median": {"column_name": "id", "expect": "> 0"},
        "freshness": {"column_name": "at", "red": "1h"},
        "fluctuation": {"red": "5%"},
        "relationship": {"column_name": "id", "to": "source('raw', 't')", "field": "id"},
    }
    declare(project, {f"my_{name}": case("t", name, "", **args) for name, args in arguments.items()})
    project.configure(vars={"dqc_partition": VARS["dqc_partition"]})
    run = project.dbt("compile").expect(0)
    assert not any(re.search(r"\.\W?t\b", sql) for sql in run.queries if "describe extended" not in sql)
    nodes = project.manifest["nodes"].values()
    compiled = {node["name"]: node["compiled_code"] for node in nodes if node["resource_type"] == "test"}
    assert (
        compiled["my_null_count"]
        .strip()
        .startswith(
            "-- Checks that the number of NULLs in order is = 0.\n"
            "-- It checks partition dt=$[yyyymmdd-1] of t.\n"
            "-- It is weak"
        )
    )
    for sql in compiled.values():
        assert "cannot run" not in sql
        project.warehouse.execute(sql)


@LINES
def test_rules_live_among_other_tests(project):
    project.write("models/orders.sql", ORDERS)
    project.write("tests/generic/max.sql", "{% test max(model) %}select 1 where false{% endtest %}")
    twins = [rule("row_count", expect="> 0"), rule("row_count", expect="< 0")]
    clash = rule("max", name="ours", column_name="id", expect="> 0")
    models(project, orders=[*twins, clash, "max", {"not_null": {"column_name": "id"}}])
    rows = project.dbt("build", "--store-failures", vars=VARS).expect(1).run_results["results"]
    tests = [row for row in rows if row["unique_id"].startswith("test.")]
    assert sorted(row["status"] for row in tests) == ["error", "fail", "pass", "pass", "pass"]
    assert "clashes with another generic test" in next(
        row["message"] for row in tests if row["status"] == "error"
    )


@LINES
def test_models_of_every_kind(project):
    project.write("models/orders.sql", ORDERS)
    project.write(
        "models/inner_step.sql", "{{ config(materialized='ephemeral') }} select * from {{ ref('orders') }}"
    )
    project.write(
        "models/step.sql", "{{ config(materialized='ephemeral') }} select s.* from {{ ref('inner_step') }} s"
    )
    project.write(
        "models/today.sql",
        "select *, '{{ dqc.time('$[yyyy-mm-dd]') }}' as made from {{ ref('orders') }}"
        " where {{ dqc.partition_filter(ref('orders')) }} and {{ dqc.partition_filter('id=1') }}",
    )
    project.write(
        "macros/where.sql",
        "{% macro get_where_subquery(relation) %}{% set where = config.get('where') %}"
        "{{ return('(select * from ' ~ relation ~ ' where '"
        " ~ where.replace('__two__', '2') ~ ') s' if where else relation) }}"
        "{% endmacro %}",
    )
    other = "select count(*) from {{ ref('today') }} where made = '$[yyyy-mm-dd]'"
    models(
        project,
        step=[rule("duplicate_count", name="ephemeral", column_name="id", strength="weak")],
        orders=[
            rule("row_count", {"where": "id = __two__"}, name="placeholder", partition="none"),
            rule("custom_sql", name="reads_another", sql=other, expect=2),
        ],
    )
    found = results(project.dbt("build", vars=VARS))
    assert {name: (one["verdict"], one["value"]) for name, one in found.items()} == {
        "ephemeral": ("red", 1),
        "placeholder": ("pass", 1),
        "reads_another": ("pass", 2),
    }


@DUCKDB
def test_freshness_follows_the_time_zone(project):
    project.warehouse.execute(
        "create table t as select timezone('Asia/Shanghai', now() - interval 90 minute) as wall,"
        " now() - interval 90 minute as instant, epoch_ms(now() - interval 90 minute) as millis"
    )
    names = ["wall", "instant", "millis"]
    declare(
        project, {name: case("t", "freshness", "", column_name=name, orange="1h", red="2h") for name in names}
    )
    found = results(project.dbt("test"))
    assert [found[name]["verdict"] for name in names] == ["error", "orange", "orange"]
    assert "dqc_timezone" in found["wall"]["message"]
    found = results(project.dbt("test", vars={"dqc_timezone": "Asia/Shanghai"}))
    assert [found[name]["verdict"] for name in names] == ["orange"] * 3


@pytest.mark.targets("duckdb-1.11", "mariadb", "hive-1.11", "postgres")
def test_one_bad_row_in_a_million_is_not_a_share_of_zero(project):
    project.warehouse.create_table("digits", {"n": "int"}, [(n,) for n in range(1000)])
    project.warehouse.execute(
        *["set hive.strict.checks.cartesian.product=false"] * (project.warehouse.engine == "hive"),
        "create view t as select case when a.n + b.n > 0 then 1 end as id"
        " from (select n, 1 as k from digits) a join (select n, 1 as k from digits) b on a.k = b.k",
    )
    tiny = case("t", "null_count", "red", 1, "(0.0001% of 1000000)", column_name="id", expect="= 0%")
    declare(project, {"tiny": tiny})
    tiny.check(results(project.dbt("test"))["tiny"])


@pytest.mark.targets("duckdb-1.11")
def test_a_unit_test_overrides_a_nested_date(project):
    project.configure(vars={"dqc": {"bizdate": 20240101}})
    project.write("models/day.sql", "select '{{ dqc.time('$[yyyymmdd-1]') }}' as dt")
    expect = {"rows": [{"dt": "20240501"}]}
    unit = {"name": "dated", "model": "day", "given": [], "overrides": {"vars": {"bizdate": 20240501}}}
    project.write("models/unit.yml", {"unit_tests": [{**unit, "expect": expect}]})

    project.dbt("build", "--select", "day").expect(0)

    assert project.warehouse.execute("select dt from day") == [("20240101",)]
