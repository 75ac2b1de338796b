"""The one way to judge: one dbt process, one test node a table, and no needless parse or scan."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.shop import DAY, JSON, full_parses, invocations, landed, models, processes, rule, verdicts
from rules.support import results

SPAN = ("--bizdate", "20240501..20240503", "--keep-going")
LINES = pytest.mark.targets("duckdb", slow=["duckdb-1.12"])


def by_date(run):
    return [verdicts(json.loads(line)) for line in run.stdout.splitlines()]


def scans(run):
    return sum("dqc_tag" in query for query in run.queries)


@pytest.mark.targets("duckdb-1.11", "duckdb-1.7")
def test_rules_see_the_projects_own_vars_and_macros(project):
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

    by_runner = verdicts(project.dqc("check", *DAY, *JSON, vars={"given": 1}).expect(1).json)
    by_dbt = results(project.dbt("test", vars={"given": 1, "bizdate": 20240501}))

    assert (
        sorted(by_runner.values())
        == sorted(one["verdict"] for one in by_dbt.values())
        == ["pass", "red", "red", "red"]
    )


@pytest.mark.targets("duckdb-1.11", "duckdb-1.12", "mariadb", "hive-1.11", "postgres")
def test_a_table_has_one_node_and_a_broken_rule_errors_alone_in_its_own_words(project):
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
    [error] = [result["message"] for result in run.json["results"] if result["verdict"] == "error"]
    nodes = sum(event["info"]["name"] == "LogTestResult" for event in run.events)
    assert ("nonsense" in error, processes(run), invocations(run), nodes) == (True, 1, ["test"], 3)


@pytest.mark.targets("postgres")
def test_a_rule_that_kills_its_session_takes_no_other_with_it(project):
    def custom(name, sql):
        return {"dqc.custom_sql": {"name": name, "arguments": {"sql": sql, "expect": "= 1"}}}

    kills = "select count(*) from (select pg_terminate_backend(pg_backend_pid())) gone"
    landed(project, log=({1: [1]}, [custom("kills", kills), custom("sound", "select 1")]))

    assert verdicts(project.dqc("check", *DAY, *JSON).expect(1).json) == {"kills": "error", "sound": "pass"}


def dated_model(project, config=""):
    select = "select * from {{ source('raw', 'log') }} where dt = '{{ var('bizdate') }}'"
    project.write("models/day.sql", f"{{{{ config(materialized='table', {config}) }}}} {select}")
    project.write(
        "models/schema.yml", {"version": 2, "models": [{"name": "day", "tests": ["dqc.row_count"]}]}
    )


@LINES
def test_a_new_date_is_parsed_only_if_it_changes_the_project(project):
    landed(project, log=({1: [1], 2: [1, 2], 3: [1, 2, 3], 4: [4]}, []))

    def run(day):
        done = project.dqc("run", "--bizdate", f"2024050{day}", *JSON).expect(0)
        return done.json["results"][0]["value"], full_parses(done)

    dated_model(project, "post_hook=\"select {{ var('bizdate') }}\"")
    assert [run(1), run(2)] == [(1, 1), (2, 0)]

    dated_model(project, "alias='day_' ~ var('bizdate')")
    assert [run(3), run(4)] == [(3, 1), (1, 1)]
    assert {"day_20240503", "day_20240504"} <= project.warehouse.tables()


@LINES
@pytest.mark.parametrize(
    "date", ["var('bizdate')", "invocation_args_dict.vars.bizdate", "dqc.time('$[yyyymmdd-1]')"]
)
def test_a_name_that_a_macro_takes_from_the_date_is_never_reused(project, date):
    landed(project, log=({1: [1], 2: [1]}, []))
    dated_model(project)
    suffix = f"{{% if node.name == 'day' %}}_{{{{ {date} }}}}{{% endif %}}"
    project.write(
        "macros/names.sql",
        f"{{% macro generate_alias_name(a, node) %}}{{{{ node.name }}}}{suffix}{{% endmacro %}}",
    )

    project.dqc("run", "--bizdate", "20240501..20240502").expect(0)

    assert {"day_20240501", "day_20240502"} <= project.warehouse.tables()


@LINES
def test_a_range_shares_a_scan_where_rules_render_alike(project):
    def nulls(where):
        return rule("dqc.null_count", column_name="id", partition="none", filter=where)

    days = {1: [1], 2: [None], 3: [1]}
    plain, by_macro = rule("dqc.null_count", column_name="id"), nulls("{{ today() }}")
    by_alias, ordinary = nulls("dt = '{{ var('ds') }}'"), {"not_null": {"column_name": "dt"}}
    landed(project, log=(days, [plain, ordinary]), aliased=(days, [by_alias]), hidden=(days, [by_macro]))
    project.configure(vars={"dqc_partition": "dt=$[yyyymmdd-1]", "ds": "{{ var('bizdate') }}"})
    project.write(
        "macros/today.sql", "{% macro today() %}dt = '{{ var('bizdate') if execute }}'{% endmacro %}"
    )
    project.write(
        "tests/dated.sql", "select * from {{ source('raw', 'log') }} where id is null and {{ today() }}"
    )
    dated_model(project)

    run = project.dqc("check", *SPAN, "--exclude", "day", *JSON).expect(1)

    assert [sorted(day.values()) for day in by_date(run)] == [
        ["pass"] * 5,
        ["pass"] + ["red"] * 4,
        ["pass"] * 5,
    ]
    assert (scans(run), processes(run), full_parses(run)) == (1 + 3 + 3, 1, 1)


@pytest.mark.targets("duckdb-1.11")
def test_a_range_on_a_whole_table_has_the_baselines_of_single_dates(project):
    landed(project, log=({1: [1]}, [rule("dqc.fluctuation", partition="none", baseline="1d", red="1%")]))
    project.dbt("run").expect(0)

    run = project.dqc("check", *SPAN, *JSON).expect(0)

    assert [list(day.values()) for day in by_date(run)] == [["unjudged"], ["pass"], ["pass"]]


@LINES
def test_a_wrapper_keeps_its_environment_and_options(project):
    landed(project, log=({1: [1]}, [rule("dqc.expression", sql="id > {{ env_var('FLOOR') }}")]))
    project.profile(targets=("dev", "prod"))
    dbt = project.warehouse.target.dbt
    wrapper = project.write("wrapper", f'#!/bin/sh\nFLOOR=5 DBT_WARN_ERROR=1 "{dbt}" "$@" --target prod\n')
    wrapper.chmod(0o755)

    outcome = project.dqc("check", *DAY, *JSON, "--dbt", wrapper).expect(1).json

    assert (outcome["target"], list(verdicts(outcome).values())) == ("prod", ["red"])
    project.write("wrapper", f'#!/bin/sh\nunset PYTHONPATH; FLOOR=5 exec "{dbt}" "$@"\n')
    assert "PYTHONPATH" in project.dqc("check", *DAY, "--dbt", wrapper).expect(2).stderr


@LINES
def test_state_selects_and_defer_reads_the_other_targets_parents(project):
    landed(project, log=({1: [1]}, []))
    models(project, m_clean="LOG", m_report="m_clean")
    tables = [{"name": name, "tests": ["dqc.row_count"]} for name in ("m_clean", "m_report")]
    project.write("models/schema.yml", {"version": 2, "models": tables})
    project.dqc("run", *DAY).expect(0)
    (project.path / "target").rename(project.path / "released")
    project.profile(targets=("ci",), schema="ci")
    for verb in ("run", "check"):
        unchanged = project.dqc(verb, *DAY, "-s", "state:modified+", "--state", "released", *JSON)
        assert unchanged.expect(0).json["results"] == []
    project.write("models/m_report.sql", "select *, 1 as added from {{ ref('m_clean') }}")

    run = project.dqc("run", *DAY, "-s", "state:modified+", "--state", "released", "--defer", *JSON).expect(0)

    assert verdicts(run.json) == {"m_clean.row_count": "pass", "m_report.row_count": "pass"}
    in_ci = project.warehouse.execute(
        "select table_name from information_schema.tables where table_schema = 'ci'"
    )
    assert {name for (name,) in in_ci if name.startswith("m_")} == {"m_report"}
    assert project.warehouse.execute("select count(*) from dqc_results where target_name = 'ci'") == [(0,)]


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


@LINES
def test_an_indicator_reads_the_file_that_the_run_has_built(project):
    landed(project, log=({1: [1]}, []))
    models(project, m_clean="LOG", m_report="m_clean")
    query = {"sql": "select count(*) from m_clean"}
    indicator = {"name": "rows", "type": "validity", "measures": ["n"], "expect": "= 1", "target": query}
    project.write("dqc.yml", {"indicators": [{**indicator, "table": "m_clean"}]})

    assert verdicts(project.dqc("run", *DAY, *JSON).expect(0).json) == {"rows": "pass"}
    assert "m_report" in project.warehouse.tables()


@LINES
@pytest.mark.parametrize("test", ["dqc.null_count", "not_null"])
def test_the_gate_closes_while_the_run_goes_on(project, test):
    """A hook stands for a slow model: dbt waits in it until the gate has been asked."""
    landed(project, log=({1: [1]}, [{test: {"column_name": "id"}}]))
    models(project, m_clean="LOG")
    project.dqc("check", *DAY).expect(0)
    project.warehouse.execute("update log set id = null")
    pipe = project.path / "pipe"
    os.mkfifo(pipe)
    wait = f"select * from read_csv('{pipe}', columns={{'n': 'int'}}, auto_detect=false)"
    project.configure(vars={"dqc_partition": "dt=$[yyyymmdd-1]"}, **{"on-run-end": [wait]})

    with ThreadPoolExecutor() as pool:
        running = pool.submit(project.dqc, "check", *DAY)
        with pipe.open("w"):
            meanwhile = project.dqc("gate", "m_clean", *DAY)
            pipe.unlink()
            pipe.write_text("1\n")
        running.result().expect(1)

    assert "  red  " in meanwhile.expect(1).stdout
