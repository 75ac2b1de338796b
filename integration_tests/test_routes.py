"""`dqc check` may judge by an operation in place of `dbt test`. The verdicts must be the same."""

import pytest

from harness.shop import DAY, JSON, landed, rule, starts, verdicts


@pytest.mark.targets("duckdb-1.11", "duckdb-1.7")
def test_an_operation_sees_the_projects_own_vars_and_macros(project):
    def nulls(name, where):
        return {"dqc.null_count": {"name": name, "arguments": {"column_name": "id", "filter": where}}}

    rules = [
        nulls("nested_var", "{{ var('share', 0) }} = 1"),
        nulls("overridden_var", "{{ var('given', 0) }} = 1"),
        nulls("macro_named_like_ours", "{{ only('1 = 0', 'true') }}"),
        "dqc.row_count",
    ]
    landed(project, log=({1: [None]}, rules))
    project.write("macros/only.sql", "{% macro only(a, b) %}{{ b }}{% endmacro %}")
    nested = {"share": 1, "given": 0, "dqc_partition": "{{ env_var('SHOP_PARTITION') }}"}
    project.configure(vars={"dqc_partition": "dt=19990101", "shop": nested})
    project.env["SHOP_PARTITION"] = "dt=$[yyyymmdd-1]"

    by_operation = project.dqc("check", *DAY, *JSON, vars={"given": 1}).expect(1)
    by_tests = project.dqc("check", *DAY, "-s", "source:raw", *JSON, vars={"given": 1}).expect(1)

    assert (starts(by_operation), starts(by_tests)) == (["run-operation"], ["test"])
    assert sorted(by_operation.json["results"], key=str) == sorted(by_tests.json["results"], key=str)
    assert sorted(verdicts(by_operation.json).values()) == ["pass", "red", "red", "red"]


@pytest.mark.targets("duckdb-1.11")
def test_a_project_that_reads_the_date_gets_each_days(project):
    by_var = {"dqc.row_count": {"config": {"where": "dt = '{{ var(\"bizdate\", 20240501) }}'"}}}
    landed(project, log=({1: [1]}, [by_var]))
    project.configure()

    days = [project.dqc("check", "--bizdate", day, *JSON) for day in ("20240501", "20240502")]

    assert [(run.code, starts(run)) for run in days] == [(0, ["run-operation"]), (1, ["run-operation"])]


@pytest.mark.targets("duckdb-1.11", "duckdb-1.12", "mariadb", "hive-1.11", "postgres")
def test_an_operation_scans_on_threads_and_a_broken_rule_errors_alone(project):
    nulls = rule("dqc.null_count", column_name="id")
    broken = rule("dqc.expression", sql="nonsense > 1")
    landed(project, a=({1: [1]}, [nulls]), b=({1: [None]}, [nulls]), c=({1: [1]}, [nulls, broken]))

    run = project.dqc("trial", *DAY, "--threads", "2", *JSON).expect(1)

    found = {(result["table"], result["template"]): result["verdict"] for result in run.json["results"]}
    assert found == {
        ("a", "null_count"): "pass",
        ("b", "null_count"): "red",
        ("c", "null_count"): "pass",
        ("c", "expression"): "error",
    }
    queries = [event["data"] for event in run.events if event["info"]["name"] == "SQLQuery"]
    scans = [query["conn_name"] for query in queries if "dqc_tag" in query["sql"]]
    assert sum(name.startswith("dqc_scan_") for name in scans) == 3


@pytest.mark.targets("duckdb-1.11", "duckdb-1.7")
def test_a_new_date_costs_no_parse_where_only_rules_read_it(project):
    landed(project, log=({1: [1]}, ["dqc.row_count"]))

    days = [project.dqc("check", "--bizdate", day, "-s", "source:raw") for day in ("20240501", "20240502")]

    assert [(run.code, starts(run)) for run in days] == [(0, ["test"]), (1, ["test"])]
    assert "PartialParsingSkipParsing" in {event["info"]["name"] for event in days[1].events}


@pytest.mark.targets("duckdb-1.11")
def test_a_large_selection_is_listed_and_then_judged_at_once(project):
    many = [rule("dqc.row_count", filter=f"id > {number}") for number in range(240)]
    ordinary = rule("not_null", column_name="id")
    landed(
        project, log=({1: [100, None]}, [*many, ordinary]), people=({1: [None]}, ["dqc.row_count", ordinary])
    )

    first, second = (project.dqc("check", *DAY, "-s", "source:raw.log", *JSON).expect(1) for _ in range(2))

    assert (starts(first), sorted(starts(second))) == (["test"], ["ls", "run-operation", "test"])
    assert verdicts(first.json) == verdicts(second.json)
    assert (len(second.json["results"]), list(verdicts(second.json).values()).count("pass")) == (241, 100)


@pytest.mark.targets("duckdb-1.11")
def test_a_table_with_our_tag_keeps_its_ordinary_tests(project):
    landed(project, log=({1: [None]}, ["dqc.row_count"]))
    project.write("models/tagged.sql", "{{ config(tags=['dqc']) }} select 1")
    project.write("tests/always_fails.sql", "-- {{ ref('tagged') }}\nselect 1")

    assert verdicts(project.dqc("check", *DAY, *JSON).expect(1).json)["always_fails"] == "red"


@pytest.mark.targets("duckdb-1.11")
def test_a_rule_that_cannot_be_rendered_leaves_the_next_table_its_date(project):
    landed(project, log=({1: [1]}, []))
    project.write("models/a.sql", "{{ config(materialized='ephemeral') }} select 1 as id")
    day = "select * from {{ source('raw', 'log') }} where dt = '{{ dqc.time('$[yyyymmdd-1]') }}'"
    project.write("models/b.sql", "{{ config(materialized='ephemeral') }} " + day)
    broken = rule("dqc.row_count", partition="none", filter="{{ no_such_macro() }}")
    tables = [{"name": "a", "tests": [broken]}, {"name": "b", "tests": ["dqc.row_count"]}]
    project.write("models/schema.yml", {"version": 2, "models": tables})

    results = project.dqc("check", *DAY, *JSON).expect(1).json["results"]

    assert {result["table"]: result["verdict"] for result in results} == {"a": "error", "b": "pass"}
