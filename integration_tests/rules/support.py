"""Rules in, verdicts out: many cases share one dbt start, and each is still a test of its own."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta

import pytest

DAY = date(2024, 5, 1)
VARS = {"bizdate": 20240501, "dqc_partition": "dt=$[yyyymmdd-1]"}
ANY = object()


def dt(days_back=0):
    return f"{DAY - timedelta(days=days_back):%Y%m%d}"


@dataclass
class Case:
    table: str
    template: str
    args: dict
    verdict: str
    value: object = ANY
    says: str = ""
    config: dict = field(default_factory=dict)

    def check(self, result):
        assert result["verdict"] == self.verdict, result
        assert self.says in result["message"], result
        if self.value is not ANY:
            assert result["value"] == (None if self.value is None else pytest.approx(self.value, rel=1e-9))


def case(table, template, verdict, /, value=ANY, says="", config=None, **args):
    return Case(table, template, args, verdict, value, says, config or {})


def declare(project, cases, meta=None):
    """Writes named cases as rules on sources, in the form that every dbt line reads."""
    tests = defaultdict(list, {table: [] for table in meta or {}})
    for name, one in cases.items():
        body = {"name": name, "config": one.config} | ({"arguments": one.args} if one.args else {})
        tests[one.table].append({f"dqc.{one.template}": body})
    project.sources(
        *(
            {"name": table, "tests": rules, "meta": {"dqc": (meta or {}).get(table, {})}}
            for table, rules in tests.items()
        )
    )


def results(run):
    """Rule name -> its worst result, with dbt's `status` and all its `partitions`."""
    assert run.run_results, run
    found = {}
    for row in run.run_results["results"]:
        if not row["unique_id"].startswith("test."):
            continue
        carried = re.search(r"'(\w+)' as dqc_verdict, '([^']*)' as dqc_result", row["compiled_code"] or "")
        if carried and row["status"] != "error":
            partitions = json.loads(carried[2])["results"]
            result = next(one for one in partitions if one["verdict"] == carried[1]) | {
                "partitions": partitions
            }
        else:
            result = {"verdict": "error", "message": row["message"], "value": None}
        found[row["unique_id"].split(".")[2]] = result | {"status": row["status"]}
    return found


def both_ways(project):
    """`results` of plain `dbt test`, each with the rule's results from `dqc check` as `by_runner`."""
    found = results(project.dbt("test", vars=VARS))
    run = project.dqc("check", "--format", "json", vars=VARS)
    assert run.code in (0, 1), run
    for result in run.json["results"]:
        found[result["rule"]].setdefault("by_runner", []).append(result)
    return found


def assert_both_agree(result):
    by_runner = result["by_runner"]
    if result["verdict"] == "error":
        [error] = by_runner
        assert error["verdict"] == "error"
        # An engine may quote the statement, and dbt puts the node's name in a comment at its start.
        assert error["message"][:40] in " ".join(result["message"].split())
        return
    for ours, dbts in zip(by_runner, result["partitions"], strict=True):
        for fact in ("partition", "verdict", "limit", "query"):
            assert ours[fact] == dbts[fact], (ours, dbts)
        if ours["template"] != "freshness":  # an age grows between the two
            # An engine may add up floats in another order on its second run.
            assert ours["value"] == (dbts["value"] and pytest.approx(dbts["value"], rel=1e-12)), (ours, dbts)
            assert ours["baselines"] == dbts["baselines"], (ours, dbts)
            assert ours["message"] == dbts["message"] or ours["value"] != dbts["value"], (ours, dbts)


def scans(run, table):
    """The statements that read a table's rows."""
    return [
        sql
        for sql in run.queries
        if re.search(rf"from \S*\b{table}\b\S* where", sql)
        and not re.search("dqc_result|explain select", sql)
    ]


def call_each(project, expression, inputs, vars=None):
    """A Jinja expression of `x` for each input, in one dbt start: {"value": ...} or {"refused": message}."""
    project.write(
        "macros/call_each.sql",
        """
        {% macro call_each() %}
          {% set answers = [] %}
          {% for x in fromjson(var('inputs') | join) %}
            {% set values = [] %}
            {% do dqc.blame('case') %}
            {% call dqc.attempt([]) %}{% do values.append(EXPRESSION) %}{% endcall %}
            {% do answers.append({'value': values[0]} if values else {'refused': context.dqc_failure}) %}
          {% endfor %}
          {% do print('answers ' ~ tojson(answers)) %}
        {% endmacro %}
        """.replace("EXPRESSION", expression),
    )
    project.configure(vars={"inputs": [json.dumps(inputs, default=str)]} | (vars or {}))
    run = project.dbt("run-operation", "call_each").expect(0)
    return json.loads(re.search(r"^answers (.*)", run.stdout, re.MULTILINE)[1])


def days_from(first, count):
    return [first + timedelta(days=step) for step in range(count)]


def trial_of(project, tables, tests, dates, meta=None, **variables):
    """Makes tables of {day: rows}, and gives {a rule's name or its table's: {day: (verdict, message)}}."""
    for name, counts in tables.items():
        days = ", ".join(f"('{day:%Y%m%d}', {rows})" for day, rows in counts.items())
        select = f"select dt, id from (values {days}) days(dt, n), unnest(range(n)) ids(id)"
        project.warehouse.execute(f"create table {name} as {select}")
    project.configure(vars={"dqc_partition": VARS["dqc_partition"], **variables})
    project.sources(
        *(
            {"name": name, "tests": own, "meta": {"dqc": (meta or {}).get(name, {})}}
            for name, own in tests.items()
        )
    )
    found = defaultdict(dict)
    for line in project.dqc("trial", "--bizdate", dates, "--format", "json").stdout.splitlines():
        outcome = json.loads(line)
        for result in outcome["results"]:
            name = result["rule"].partition(".")[0]
            found[name][date.fromisoformat(outcome["bizdate"])] = result["verdict"], result["message"]
    return found
