"""`dqc.schema`: columns and types against the last accepted check, or a declared list."""

import pytest

from harness.shop import JSON
from rules.support import case, declare

BEFORE = {"id": "int", "amount": "decimal(9, 2)", "code": "varchar(10)", "dt": "string"}
CHANGES = {  # the verdict, the new columns, and the words
    "same": ("pass", dict(reversed(BEFORE.items())), "as before"),
    "rounded": ("red", BEFORE | {"amount": "int"}, "amount changed from"),
    "shorter": ("red", BEFORE | {"amount": "decimal(9, 4)"}, "amount changed from"),
    "as_text": ("red", BEFORE | {"id": "string"}, "id changed from"),
    "dropped": (
        "red",
        {"id": "bigint", "amount": "decimal(9, 2)", "dt": "string"},
        "code is gone, id widened",
    ),
    "wider": ("orange", BEFORE | {"id": "decimal(12, 0)", "amount": "decimal(12, 4)"}, "amount widened"),
    "added": ("orange", BEFORE | {"note": "date"}, "note (date) is new"),
}


@pytest.mark.targets(
    "duckdb-1.11", "mariadb", "mysql", "postgres", "hive-1.11", "clusters", slow=["hive", "mysql", "postgres"]
)
def test_a_red_stays_until_it_is_mended_or_accepted(project):
    def check(day, verb="check"):
        run = project.dqc(verb, "--bizdate", f"2024050{day}", *JSON)
        assert not any("count(" in sql for sql in run.queries)
        return {result["rule"]: result for result in run.json["results"]}

    for table in ("listed", *CHANGES):
        project.warehouse.create_table(table, BEFORE)
    cases = {
        table: case(table, "schema", verdict, says=words) for table, (verdict, _, words) in CHANGES.items()
    }
    types = {"ID": "integer", "amount": "decimal", "code": "text", "dt": None}
    cases |= {
        "declared": case("listed", "schema", "pass", 4, "as declared", types=types),
        "names": case("listed", "schema", "red", 4, "uid is gone, amount", types=["id", "uid"]),
        "narrower": case(
            "listed", "schema", "red", 4, "ID changed from bigint", types=types | {"ID": "bigint"}
        ),
    }
    declare(project, cases)
    project.configure(vars={"dqc_partition": "day=$[yyyymmdd-1]"})
    assert check(1)["same"]["verdict"] == "unjudged"  # there is no history yet
    project.dbt("run", "-s", "dqc_results").expect(0)
    assert check(1)["same"]["verdict"] == "pass"

    for table, (_, columns, _) in CHANGES.items():
        project.warehouse.create_table(table, columns)
    found = check(2)
    for name, one in cases.items():
        one.check(found[name])

    project.warehouse.create_table("as_text", BEFORE)
    project.dqc("waive", "rounded:rounded", "--bizdate", "20240502", "--reason", "in cents now").expect(0)
    assert "accepted by its waiver" in check(2)["rounded"]["message"]
    found = check(3)
    assert [name for name in CHANGES if found[name]["verdict"] != "pass"] == ["shorter", "dropped"]
