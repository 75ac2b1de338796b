"""`dqc coverage`."""

import pytest

from harness.shop import JSON, landed, models, rule


@pytest.mark.targets(
    "duckdb-1.11", "mariadb", "postgres", "hive-1.11", "spark", slow=["mariadb", "postgres", "hive"]
)
def test_what_no_rule_watches(project):
    weak = rule("dqc.null_count", column_name="id", strength="weak")
    ordinary = {"not_null": {"column_name": "dt"}}
    landed(project, orders=({}, [ordinary]), users=({}, [weak]))
    models(project, clean="ORDERS")
    for name in ("refunds", "orders__dbt_tmp"):
        project.warehouse.create_table(name, {"id": "int"})

    found = project.dqc("coverage", "--columns", "--min", "33.4%", *JSON).expect(1).json

    assert found["unguarded"] == {"clean": 0, "users": 1}
    assert found["columns"] == {"orders": ["id"], "users": ["dt"]}
    assert found["unknown"] == [f"{project.warehouse.schema}.refunds"]
    shown = project.dqc("coverage", "--select", "source:raw", "--min", "50%").expect(0).stdout
    assert "users (1 milder rule)" in shown
    assert shown.endswith("guards 1 of 2 tables: 50%.\n")
    assert "such as 90%" in project.dqc("coverage", "--min", "0.9").expect(2).stderr
