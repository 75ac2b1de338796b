"""The metrics of a model's predictions equal those of scikit-learn and fairlearn."""

import json
import random
import subprocess
from pathlib import Path

import pytest

from harness import ROOT
from rules.support import VARS, case, declare, dt

COLUMNS = {
    "region": "string",
    "score": "double",
    "guess": "int",
    "label": "int",
    "word": "string",
    "dt": "string",
}
MEASURES = ("statistical_parity", "equal_opportunity", "predictive_equality")


def day(seed):
    chance, rows = random.Random(seed), []
    for _ in range(300):
        region, bias = chance.choice([("north", 0), ("North", 0.15), ("south", -0.1)])
        label = int(chance.random() < 0.4)
        score = round(chance.gauss(0.35 + 0.3 * label + bias, 0.2), 3)
        rows.append((region, score, int(score >= 0.5), label, "yes" if score >= 0.5 else "no", dt(seed)))
    return rows


def figures(rows):
    given = dict(zip(("by", "score", "guess", "label"), zip(*rows, strict=True), strict=False))
    command = [ROOT / ".venvs/learn/bin/python", Path(__file__).with_name("by_learn.py")]
    return json.loads(subprocess.check_output(command, input=json.dumps(given), text=True))


@pytest.mark.targets(
    "duckdb-1.11", "mariadb", "mysql", "postgres", "hive-1.11", "clusters", slow=["hive", "mysql"]
)
def test_figures_and_what_cannot_be_judged(project):
    today, before = figures(day(0)), figures(day(1))
    unlabelled, unpredicted = ("south", 0.9, 1, None, "yes", dt(2)), ("south", None, None, 1, None, dt(3))
    rows = [*day(0), *day(1), unlabelled, unpredicted]
    project.warehouse.create_table("t", COLUMNS, rows, ["dt"])
    cases, own = {}, {"column_name": "guess", "label": "label", "expect": ">= 0"}
    for name, value in today.items():
        template, more = ("fairness", {"measure": name, "by": "region"}) if name in MEASURES else (name, {})
        is_error = name == "mean_absolute_error"
        cases[name] = case(
            "t", template, "pass", value, **own | more | ({"column_name": "score"} if is_error else {})
        )
        if not is_error:
            cases[f"{name}_cut"] = case(
                "t", template, "pass", value, **own | more | {"column_name": "score >= 0.5"}
            )
    parity = {"by": "region", "expect": "< 0.01"}
    change = {"column_name": "guess", "label": "label", "baseline": "1d", "change": "absolute", "red": 0}
    cases |= {
        "words": case(
            "t",
            "fairness",
            "red",
            today[MEASURES[0]],
            "in 'North'",
            column_name="word",
            positive="yes",
            **parity,
        ),
        "typo": case(
            "t", "fairness", "red", None, "no row is predicted", column_name="word", positive="Yes", **parity
        ),
        "unsaid": case("t", "fairness", "error", says="positive class", column_name="word", **parity),
        "alone": case(
            "t",
            "fairness",
            "red",
            None,
            "two groups",
            column_name="guess",
            filter="region = 'south'",
            **parity,
        ),
        "scores": case("t", "recall", "error", says="holds scores", **own | {"column_name": "score"}),
        "unlabelled": case(
            "t", "accuracy", "red", None, "no row has a label", partition=f"dt={dt(2)}", **own
        ),
        "unpredicted": case("t", "f1", "red", None, "guess is NULL in 1", partition=f"dt={dt(3)}", **own),
        "f1_moves": case("t", "fluctuation", "red", today["f1"], metric="f1", **change),
        "gap_moves": case(
            "t", "fluctuation", "red", metric="fairness", by="region", measure=MEASURES[1], **change
        ),
    }
    declare(project, cases)

    found = project.dqc("check", "--format", "json", vars=VARS).expect(1).json["results"]

    by_name = {result["rule"]: result for result in found}
    for name, one in cases.items():
        one.check(by_name[name])
    assert by_name["f1_moves"]["baselines"][0]["value"] == pytest.approx(before["f1"])
    assert by_name["gap_moves"]["baselines"][0]["value"] == pytest.approx(before[MEASURES[1]])
