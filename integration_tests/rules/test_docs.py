"""The examples in the manual's pages on rules run as written, and dbt docs knows every template."""

import re

import pytest
import yaml

from harness import ROOT
from rules.support import VARS, call_each, results

pytestmark = pytest.mark.targets("duckdb-1.11")
TEMPLATES = {path.stem for path in (ROOT / "tests/generic").glob("*.sql")}
ORDERS = """
select n as id, 1 as customer_id, if(n < 2, 'new', 'paid') as status, 10 + n as amount,
  'a@example.com' as email, day + interval 23 hour as created_at, created_at as loaded_at,
  n // 2 as refunded, [0.1, 0.6, 0.7, 0.9][n + 1] as refund_score, strftime(day, '%Y%m%d') as dt
from range(4) ids (n), range(date '2024-03-01', date '2024-05-02', interval 1 day) days (day)
"""


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def test_rule_examples_pass(project):
    schema, *blocks = map(yaml.safe_load, examples("docs/rules.md", "yaml"))
    rules = [rule for block in blocks if isinstance(block, list) for rule in block]
    rules = [{rule: {}} if isinstance(rule, str) else rule for rule in rules]
    assert {name.removeprefix("dqc.") for rule in rules for name in rule} == TEMPLATES
    schema["models"][0]["data_tests"] += [
        {name: {"name": f"{name[4:]}_{number}", "arguments": arguments}}
        for number, rule in enumerate(rules)
        for name, arguments in rule.items()
    ]
    project.write("models/schema.yml", schema)
    project.write("models/orders.sql", ORDERS)
    project.write("models/customers.sql", "select 1 as id")
    project.write("models/today.sql", examples("docs/partitions.md", "sql")[0])
    [settings] = [block for block in blocks if isinstance(block, dict)]
    project.configure(**settings, **yaml.safe_load(examples("docs/history.md", "yaml")[0]))

    found = results(project.dbt("build", vars=VARS))
    failed = {name: one["message"] for name, one in found.items() if one["verdict"] != "pass"}
    assert [name.rpartition("_")[0] for name in failed] == ["table_size"], failed  # DuckDB knows no size
    macros = project.manifest["macros"]
    for template in TEMPLATES:
        macro = macros[f"macro.dqc.test_{template}"]
        signature = re.search(r"\((.*?)\) %}", macro["macro_sql"])[1]
        for argument in ["strength", *re.findall(r", (\w+)=", signature)]:
            assert f"`{argument}`" in macro["description"]


def test_time_expression_examples(project):
    page = (ROOT / "docs/partitions.md").read_text(encoding="utf-8")
    table = dict(re.findall(r"^\| `(\$.*?)` \| `(.*?)` \|", page, re.MULTILINE))
    answers = call_each(project, "dqc.time(x)", list(table), VARS)
    assert len(table) > 5
    assert [answer["value"] for answer in answers] == list(table.values())
