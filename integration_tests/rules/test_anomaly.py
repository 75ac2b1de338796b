"""How often `anomaly` is right at its defaults, on seeded series with a weekend dip, growth and noise."""

import random

import pytest

from rules.support import call_each

pytestmark = pytest.mark.targets("duckdb-1.11")

JUDGE = """
{% macro verdicts(method, values, days) %}
  {% set verdicts = [] %}
  {% set settled = dqc.settle('anomaly', {'method': method}) %}
  {% set start, one_day = modules.datetime.datetime(2024, 1, 1), modules.datetime.timedelta(days=1) %}
  {% for today, value in days %}
    {% set past = [] %}
    {% for day in range([today - settled.args.window, 0] | max, today) %}
      {% do past.append(({'moment': start + one_day * day, 'grain': 'day'}, [values[day], 1])) %}
    {% endfor %}
    {% set check = dict(settled, metric={'kind': settled.kind, 'says': ''},
                        scope={'moment': start + one_day * today, 'grain': 'day'}) %}
    {% set series = [('window', past | reverse | list)] %}
    {% do verdicts.append(dqc.anomaly_against(check, [value, 1], series, none).verdict) %}
  {% endfor %}
  {{ return(verdicts) }}
{% endmacro %}
"""


def series(rng, length):
    level, dip, growth, noise = (
        rng.uniform(*ends) for ends in [(1e3, 1e6), (0.5, 0.85), (0, 0.01), (0.01, 0.05)]
    )
    return [
        round(level * (1 + growth) ** day * (dip if day % 7 >= 5 else 1) * rng.gauss(1, noise))
        for day in range(length)
    ]


def red_shares(project, count):
    """{method: (share of normal days that are red, share of days that lose 30% of their rows that are)}.

    Half of the series have one bad day in the window.
    """
    rng, inputs = random.Random(5), []
    for number in range(count):
        values = series(rng, 70)
        if number % 2:
            values[rng.randrange(28, 42)] //= rng.choice([2, 10])
        days = [(day, round(values[day] * kept)) for day in range(42, 70) for kept in (1, 0.7)]
        inputs += [(method, values, days) for method in ("robust", "zscore")]
    project.write("macros/verdicts.sql", JUDGE)
    answers = call_each(project, "verdicts(*x)", inputs)
    shares = {}
    for offset, method in enumerate(["robust", "zscore"]):
        red = [verdict == "red" for answer in answers[offset::2] for verdict in answer["value"]]
        shares[method] = tuple(sum(days) / len(days) for days in (red[::2], red[1::2]))
    return shares


@pytest.mark.parametrize("count", [12, pytest.param(100, marks=pytest.mark.slow)])
def test_robust_is_quiet_on_normal_days_and_catches_a_loss(project, count):
    shares = red_shares(project, count)
    print(shares)
    false_alarms, caught = shares["robust"]
    assert false_alarms < 0.01
    assert caught > 0.95
    assert caught > shares["zscore"][1]


def test_flat_and_short_pasts(project):
    project.write("macros/verdicts.sql", JUDGE)
    weekends = [60 if day % 7 >= 5 else 100 for day in range(14)]
    cases = [
        ([100] * 10, [(10, 100), (10, 101), (10, 70), (10, 0)], ["pass", "pass", "red", "red"]),
        ([0] * 30, [(30, 0), (30, 1), (30, 50)], ["pass", "pass", "red"]),
        (weekends, [(12, 60), (12, 100), (14, 60)], ["pass", "red", "red"]),
        ([100] * 6, [(6, 1)], ["unjudged"]),
    ]
    answers = call_each(project, "verdicts('robust', x[0], x[1])", cases)
    assert answers == [{"value": expected} for _, _, expected in cases]
