"""`dqc ready`, and what the runner makes of audited models and exposures."""

import pytest

from dqc_runner import api
from harness.audited import SELECT, build, days, load, model, start
from harness.shop import DAY, JSON, rule
from standins import Webhook

pytestmark = pytest.mark.targets("duckdb-1.11")
BAD = (10, None, 30)
NEXT_DAY = ("--bizdate", "20240502")


def reasons(project, *names, day="20240501"):
    answer = api.ready(names, day, project_dir=project.path)
    return {(answer.dag.tables[hold.table_id].name, hold.reason) for hold in answer.holds}


@pytest.mark.targets("duckdb-1.11", "mariadb", "hive-1.11", slow=["hive", "mariadb"])
def test_a_rejection_is_told_to_the_dashboards_owner_and_a_waiver_publishes_it(project):
    start(project)
    model(
        project,
        "daily",
        tests=[rule("dqc.null_count", column_name="amount"), {"unique": {"column_name": "id"}}],
    )
    project.write("models/board.sql", "select * from {{ ref('daily') }}")
    owner = {"name": "Sales", "email": "sales@example.com"}
    exposure = {"name": "revenue", "type": "dashboard", "owner": owner, "depends_on": ["ref('board')"]}
    project.write("models/exposures.yml", {"version": 2, "exposures": [exposure]})
    load(project, 1, amounts=BAD)
    with Webhook() as hook:
        channels = {"hook": hook.channel, "mail": {"type": "file", "path": "mail"}}
        project.write(
            "dqc.yml", {"channels": channels, "subscriptions": [{"channel": "hook", "bad_rows": 5}]}
        )
        run = project.dqc("run", *DAY, *JSON).expect(1).json

        assert (run["blocked"], run["exposures"]) == (["board"], ["revenue"])
        [body] = hook.bodies
        [told] = body["results"]
        assert (body["exposures"], [row["id"] for row in told["bad_rows"]]) == (["revenue"], ["101"])
        assert told["rejected"] in told["query"]
        [mail] = (path.read_text() for path in project.path.glob("mail/*sales*.txt"))
        assert "The published table is untouched" in mail
        assert "Reaches: revenue (Sales)" in mail
        assert "daily itself is not ready" in project.dqc("gate", "daily", *DAY).expect(0).stdout
        assert reasons(project, "revenue") == {("daily", "red"), ("daily", "rejected"), ("board", "unbuilt")}

        project.dqc("waive", "daily", *DAY, "--reason", "one refund").expect(0)
        refusal = project.dqc("ready", "exposure:revenue", *DAY, *JSON).expect(1).json
        assert refusal["ready"] is False
        assert refusal["commands"] == ["dqc run --bizdate 20240501 --select board daily"]
        project.dqc("run", *DAY).expect(0)

    assert days(project, "board") == {1: [1, 1, 1]}
    assert project.dqc("ready", "revenue", "daily", *DAY).expect(0).stdout.startswith("READY")
    assert "Did you mean revenue" in project.dqc("ready", "revenu", *DAY).expect(2).stderr


def test_enforce_reads_a_rejection_and_other_dates_stay_ready(project):
    start(project)
    project.configure(vars={"bizdate": "{{ env_var('DAY', '20240501') }}"})
    model(project, "whole")
    load(project, 1)
    build(project, 1, command="run").expect(0)
    assert [r["verdict"] for r in project.dqc("enforce", *JSON).expect(0).json["results"]] == ["pass"]

    load(project, 2, amounts=BAD)
    build(project, 2).expect(1)
    assert "whole was not published" in project.dqc("enforce").expect(1).stdout

    assert reasons(project, "whole") == set()
    assert reasons(project, "whole", day="20240502") == {("whole", "red"), ("whole", "rejected")}
    project.dqc("check", *NEXT_DAY).expect(
        0
    )  # of the published rows, which are still those of the day before
    assert reasons(project, "whole", day="20240502") == {("whole", "rejected")}


def test_a_table_is_ready_once_it_is_built_from_the_dates_rows(project):
    start(project)
    project.sources({"name": "orders", "tests": ["dqc.table_not_empty"]})
    model(project, "daily", SELECT)
    model(project, "total", "select sum(amount) as total from {{ ref('daily') }}", [], materialized="table")
    load(project, 1)
    project.dqc("run", *DAY, "-s", "daily").expect(0)
    assert reasons(project, "daily") == set()
    assert reasons(project, "total") == {("total", "unbuilt")}

    project.dqc("run", *DAY).expect(0)
    load(project, 2)
    project.dqc("run", *NEXT_DAY, "-s", "daily").expect(0)
    assert reasons(project, "total") == set()
    assert reasons(project, "total", day="20240502") == {("total", "unbuilt")}

    project.dqc("run", *DAY, "-s", "daily").expect(0)
    assert reasons(project, "total") == {("total", "stale")}
    assert project.dqc("ready", "daily", "total", *DAY, *JSON).expect(1).json["blocked"] == ["total"]


@pytest.mark.targets("postgres")
def test_lookback_days_other_tables_of_tests_and_views_that_are_dropped(project):
    start(project)
    parents = {"relationships": {"column_name": "amount", "to": "ref('z_known')", "field": "amount"}}
    model(
        project,
        "daily",
        tests=[parents, rule("dqc.value_range", column_name="id", max=202)],
        dqc={"lookback": 1},
    )
    project.write("seeds/z_known.csv", "amount\n10\n20\n30\n")
    project.write("models/board.sql", "select * from {{ ref('daily') }}")
    for name in ("a", "b"):  # each test waits for a table that the other holds back
        project.write(
            f"models/{name}.sql", "{{ config(materialized='table') }} select id from {{ ref('daily') }}"
        )
        project.write(
            f"tests/{name}_is_whole.sql",
            f"select id from {{{{ ref('daily') }}}} except table {{{{ ref('{name}') }}}}",
        )
    load(project, 1, amounts=(10, 99))
    project.dqc("run", *DAY).expect(1)
    assert "daily" not in project.warehouse.tables()

    load(project, 1)
    load(project, 2)
    project.dqc("run", "--bizdate", "20240501..20240502").expect(0)
    assert reasons(project, "board") == reasons(project, "board", day="20240502") == set()

    project.write("models/daily.sql", SELECT.replace("dt from", "dt, 1 as extra from"))
    project.dqc("run", *NEXT_DAY, "--full-refresh", "-s", "daily")
    assert "board" not in project.warehouse.tables()
    assert ("board", "stale") in reasons(project, "board", day="20240502")
