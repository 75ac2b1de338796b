"""`materialized: dqc_audited` under plain dbt: what is published, and what is kept back."""

import re

import pytest

from harness.audited import (
    DAY,
    NO_NULLS,
    SELECT,
    aside,
    build,
    days,
    every_engine,
    fates,
    load,
    model,
    reports,
    said,
    start,
)
from harness.shop import rule

BAD = (10, None, 30)


@every_engine("duckdb-1.11", "mariadb", "postgres", "hive-1.11")
def test_a_bad_day_is_kept_back_and_a_rerun_replaces_its_partition(project):
    start(project)
    volume = rule("dqc.fluctuation", baseline="1d", red="50%")
    sql = f"with o as ({SELECT}) select * from o {{% if is_incremental() %}} where {DAY} {{% endif %}} -- end"
    model(project, "daily", sql, [NO_NULLS, volume])
    project.write("models/board.sql", "select * from {{ ref('daily') }}")
    load(project, 1)
    load(project, 2, amounts=BAD)

    build(project, 1).expect(0)
    assert (days(project, "board"), aside(project)) == ({1: [1, 1, 1]}, set())

    bad = build(project, 2).expect(1)
    assert fates(bad) == {"daily": "error", "board": "skipped"}
    assert "the published table is untouched" in said(bad, "daily")
    query = re.search("bad rows: (.*)", said(bad, "daily"))[1]
    assert project.warehouse.execute(query) == [(201, None, 1, "20240502")]
    assert days(project, "daily") == {1: [1, 1, 1]}

    load(project, 2, version=2)
    build(project, 2).expect(0)
    load(project, 2, version=3, amounts=(1, 2, 3, 4))
    again = build(project, 2).expect(0)
    assert days(project, "daily") == {1: [1, 1, 1], 2: [3, 3, 3, 3]}
    found = reports(again, "daily")
    assert [baseline["value"] for result in found for baseline in result["baselines"]] == [3]
    assert not any("__dqc_" in result["query"] for result in found)
    assert sum("count(*)" in sql and "dqc_tag" in sql for sql in again.queries) == 1

    load(project, 2, version=4, amounts=(1,))  # too few, against the published day before
    assert "against 3 (1d)" in said(build(project, 2, command="run").expect(1), "daily")
    assert days(project, "daily") == {1: [1, 1, 1], 2: [3, 3, 3, 3]}
    assert len(aside(project)) == 2


@every_engine("mariadb")
def test_a_table_or_an_incremental_model_moves_over_by_its_config(project):
    start(project)
    project.hive_shims()
    is_files = project.warehouse.family in ("hive", "spark")
    by_date = {"partition_by": ["dt"], "incremental_strategy": "insert_overwrite"} if is_files else {}
    shapes = {
        "was_table": ("table", SELECT, {}),
        "was_incremental": ("incremental", f"{SELECT} where {DAY}", by_date),
        "was_whole": ("table", SELECT, {"dqc": {"partition": "none"}}),
        # A dropped view leaves a folder in Iceberg's catalogue, where Spark then creates no table.
        "was_view": ("ephemeral" if project.warehouse.family == "spark" else "view", SELECT, {}),
    }
    load(project, 1)
    for name, (kind, sql, config) in shapes.items():
        model(project, name, sql, materialized=kind, **config)
    build(project, 1).expect(0)

    for name, (_, sql, config) in shapes.items():
        model(project, name, sql, **config)
    load(project, 2, version=2)
    build(project, 2).expect(0)
    load(project, 2, version=3, amounts=(1, 2))
    build(project, 2).expect(0)

    both = {1: [1, 1, 1], 2: [3, 3]}
    assert [days(project, name) for name in shapes] == [both, both, both, {2: [3, 3]}]
    assert aside(project) == set()

    for name, (_, sql, config) in shapes.items():
        model(project, name, sql, [], **config | {"dqc": config.get("dqc", {}) | {"allow_empty": True}})
    load(project, 2, amounts=())
    build(project, 2).expect(0)
    assert [days(project, name) for name in shapes] == [{1: [1, 1, 1]}] * 3 + [{}]


@every_engine("mariadb")
def test_columns_follow_on_schema_change(project):
    start(project)
    modes = ("ignore", "fail", "append_new_columns", "sync_all_columns")
    load(project, 1)
    load(project, 2, version=2)
    for mode in modes:
        model(project, f"m_{mode}", SELECT.replace("dt from", "7 as old, dt from"), on_schema_change=mode)
    model(project, "m_whole", dqc={"partition": "none"})
    build(project, 1).expect(0)

    wider = SELECT.replace("dt from", "'x' as extra, dt from")
    tests = [rule("dqc.null_count", column_name="extra"), rule("dqc.fluctuation", baseline="1d", red="50%")]
    for mode in modes[1:]:
        model(project, f"m_{mode}", wider, tests, on_schema_change=mode)
    model(project, "m_ignore", wider.replace("'x'", "7 as old, 'x'"))
    model(project, "m_whole", wider, dqc={"partition": "none"})
    run = build(project, 2).expect(1)

    assert [name for name, fate in fates(run).items() if fate != "success"] == ["m_fail"]
    assert "extra, old" in said(run, "m_fail")

    def rows(table):
        found = project.warehouse.execute(f"select * from {table} where id in (100, 200)")
        return [set(row[3:]) for row in sorted(found)]

    assert rows("m_ignore") == [{7, "20240501"}, {7, "20240502"}]
    assert rows("m_fail") == [{7, "20240501"}]
    assert rows("m_append_new_columns") == [{7, None, "20240501"}, {None, "x", "20240502"}]
    assert rows("m_sync_all_columns") == [{None, "20240501"}, {"x", "20240502"}]
    assert rows("m_whole") == [{"x", "20240501"}, {"x", "20240502"}]


@every_engine("duckdb-1.11")
def test_a_full_refresh_judges_every_date_and_empty_loses_no_row(project):
    start(project)
    model(project, "daily")
    for day in (1, 2, 20):
        load(project, day)
    has_empty = project.warehouse.target.line != "1.7"
    if has_empty:
        project.dbt("run", "--empty").expect(0)
        assert days(project, "daily") == {}
    build(project, 2).expect(0)
    if has_empty:
        build(project, 2, "--empty").expect(0)
    assert days(project, "daily") == {2: [1, 1, 1]}

    load(project, 1, amounts=BAD)
    refused = build(project, 20, "--full-refresh").expect(1)
    assert "in dt=20240501, which this build also writes: 1 NULL" in said(refused, "daily")
    assert days(project, "daily") == {2: [1, 1, 1]}

    load(project, 1, version=2)
    load(project, 2, amounts=())
    build(project, 20, "--full-refresh").expect(0)
    assert days(project, "daily") == {1: [2, 2, 2], 20: [1, 1, 1]}


@every_engine("postgres")
def test_other_rules_and_ordinary_tests_see_the_table_as_it_will_be(project):
    start(project)
    project.warehouse.create_table("known", {"id": "int"}, [(id,) for id in (100, 101, 102)])
    project.sources("orders", "known")
    known = {"to": "source('raw', 'known')", "field": "id", "column_name": "id"}
    cases = {
        "t_unique": [{"unique": {"column_name": "amount"}}],
        "t_values": [{"accepted_values": {"column_name": "version", "values": [1], "quote": False}}],
        "t_parents": [{"relationships": known}],
        "t_singular": [],
        "r_named": [rule("dqc.expression", sql="r_named.version = 1")],
        "r_whole": [rule("dqc.duplicate_count", column_name="amount", partition="none")],
        "r_custom": [rule("dqc.custom_sql", sql="select count(*) from ${table} t", expect="< 6")],
        "r_parents": [rule("dqc.relationship", **known)],
        "r_groups": [rule("dqc.fluctuation", metric="median", column_name="id", baseline="1d", red="50%")],
        "ok_where": [{"unique": {"column_name": "amount", "config": {"where": "version = 2"}}}],
        "ok_limit": [{"unique": {"column_name": "amount", "config": {"error_if": "> 3"}}}],
        "ok_weak": [rule("dqc.row_count", expect="> 9", strength="weak")],
    }
    for name, tests in cases.items():
        model(project, name, tests=tests)
    project.write(
        "tests/old.sql",
        "select * from {{ ref('t_singular') }} where t_singular.version > {{ var('most', 1) }}",
    )
    load(project, 1)
    load(project, 2, version=2)
    build(project, 1).expect(0)

    run = build(project, 2).expect(1)

    for name in cases:
        is_published = name.startswith("ok")
        assert is_published or "\n  red: " in said(run, name)
        assert sorted(days(project, name)) == ([1, 2] if is_published else [1]), name


@every_engine("mariadb")
def test_the_rules_judge_values_as_the_published_table_will_hold_them(project):
    start(project)
    shape = {"id": "bigint", "amount": "decimal(9, 0)", "version": "int", "dt": "string"}
    project.warehouse.create_table("daily", shape, partition_by=["dt"])
    sql = SELECT.replace("amount", "cast(amount / 100.0 as decimal(9, 2)) as amount")
    model(
        project,
        "daily",
        sql,
        [rule("dqc.min", column_name="amount", expect="> 0"), rule("dqc.schema", types=shape | {"dt": None})],
    )
    load(project, 1, amounts=(100, 200))
    load(project, 2, amounts=(100, 20))

    build(project, 1).expect(0)
    assert "min of amount is 0" in said(build(project, 2).expect(1), "daily")
    assert days(project, "daily") == {1: [1, 1]}


@pytest.mark.targets("postgres", "mariadb")
def test_the_table_keeps_its_grants_comments_and_indexes(project):
    start(project)
    warehouse, is_mysql = project.warehouse, project.warehouse.family != "postgres"
    model(project, "daily", on_schema_change="append_new_columns")
    load(project, 1)
    build(project, 1).expect(0)
    comment = "alter table daily comment 'ours'" if is_mysql else "comment on table daily is 'ours'"
    grants = [] if is_mysql else ["grant select on daily to public"]
    warehouse.execute("create index by_id on daily (id)", comment, *grants)

    model(
        project,
        "daily",
        SELECT.replace("dt from", "dt, 1 as extra from"),
        on_schema_change="sync_all_columns",
    )
    build(project, 1).expect(0)
    build(project, 1, "--full-refresh").expect(0)

    facts = "select obj_description(oid), relacl::text, 'by_id'::regclass::text from pg_class"
    facts += " where oid = 'daily'::regclass"
    found = str(warehouse.execute("show create table daily" if is_mysql else facts))
    assert "ours" in found
    assert "by_id" in found
    assert is_mysql or ",=r/" in found

    load(project, 1, version=2)
    model(project, "daily", post_hook="select nonsense")  # it runs in the transaction that publishes
    project.write("models/daily.sql", SELECT.replace("dt from", "dt, 1 as extra from"))
    assert "nonsense" in said(build(project, 1).expect(1), "daily")
    assert days(project, "daily") == {1: [1, 1, 1]}


@pytest.mark.targets("duckdb-1.11")
def test_hours_lookback_waivers_and_what_is_refused(project):
    start(project)
    hours = "select *, h.range::varchar as hh from {{ source('raw', 'orders') }}, range(10, 12) h"
    model(project, "hourly", hours, dqc={"partition": "dt=$[yyyymmdd-1/24]/hh=$[hh24-1/24]"})
    model(project, "late", dqc={"lookback": 2})
    model(project, "waived", tests=[rule("dqc.row_count", expect="> 9")])
    model(project, "no_date", "select sum(amount) as total from {{ source('raw', 'orders') }}", [])
    model(
        project,
        "by_var",
        f"{SELECT} where {DAY}",
        dqc={"partition": "dt in ('{{ env_var('DAY', 1) }}')"},
        tests=[],
    )
    model(project, "changed", post_hook="update {{ this }} set amount = null")
    model(project, "keyed", "select 1 as id", [], unique_key="id")
    model(project, "hooked", pre_hook="delete from {{ this }} where dt = '20240502'")
    carried = SELECT + " {% if is_incremental() %} union all select * from {{ this }} {% endif %}"
    model(project, "carried", carried)
    model(
        project,
        "marked",
        SELECT
        + "{{ config(pre_hook='{% if is_incremental() %} delete from {{ this }} {% endif %}') }}"
        + " {% if is_incremental() %} where dt > (select max(dt) from {{ this }}) {% endif %}",
    )
    load(project, 1)
    load(project, 2)
    project.dbt("run", vars={"cyctime": "20240502110000", "dqc_waive": "waived.row_count"}).expect(1)
    assert project.warehouse.execute("select distinct dt, hh from hourly") == [("20240502", "10")]

    load(project, 1, version=2)
    run = project.dbt("run", vars={"cyctime": "20240502120000"}).expect(1)

    assert project.warehouse.execute("select count(*) from hourly") == [(6,)]
    assert (days(project, "waived"), days(project, "marked")) == ({1: [1, 1, 1]}, {1: [2, 2, 2]})
    assert project.warehouse.execute("select * from no_date") == [(120,)]
    assert "no partition, and it has unique_key" in said(run, "keyed")
    assert "a pre-hook changes the published rows" in said(run, "hooked")
    assert "dqc.is_published()" in said(run, "carried")

    load(project, 1, version=3)
    build(project, 2, "-s", "late").expect(0)
    load(project, 1, version=4, amounts=BAD)
    assert "in dt=20240501" in said(build(project, 2, "-s", "late").expect(1), "late")
    assert days(project, "late") == {1: [3, 3, 3], 2: [1, 1, 1]}

    build(project, 1, "-s", "by_var").expect(0)
    project.warehouse.execute("create table late__dqc_20240101_0123abcd as select 1")
    kept = aside(project) - {"late__dqc_20240101_0123abcd"}
    assert "3 NULLs" in build(project, 2, "-s", "by_var", "changed").expect(1).stdout
    assert sorted(days(project, "by_var")) == [1, 2]
    assert aside(project) == kept != set()


@every_engine("mariadb")
def test_habits_of_an_incremental_model_lose_and_double_no_row(project):
    start(project)
    project.hive_shims()
    text = "char" if project.warehouse.family in ("mysql", "mariadb") else "varchar"
    on_day = SELECT.replace("dt from", "dt as order_date from") + f" where {DAY}"
    word = f"select cast('{{}}' as {text}({{}})) as word, o.* from ({{}}) o"
    model(project, "appended", on_day, [], materialized="incremental")
    model(project, "kept", tests=[])
    upsert = {"unique_key": "amount", "incremental_strategy": "merge"}
    model(project, "upserted", SELECT.replace("amount", "version as amount"), **upsert)
    model(project, "worded", word.format("new", 3, SELECT))
    load(project, 1)
    load(project, 2, version=2)
    for day in (1, 2):
        build(project, day).expect(0)

    model(project, "appended", on_day, [])
    model(project, "kept", f"{SELECT} where dt < '20240503'", [])
    model(project, "worded", word.format("delivered", 9, SELECT))
    load(project, 3)
    run = build(project, 3).expect(1)

    assert "only the newest day of order_date" in said(run, "appended")
    assert "no rows in dt=20240503" in said(run, "kept")
    assert "also in another partition" in said(run, "upserted")
    assert (
        sorted(project.warehouse.execute("select word from worded")) == [("delivered",)] * 3 + [("new",)] * 6
    )
