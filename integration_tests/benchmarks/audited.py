"""A passing audited build against an incremental one with the same 40 rules.

    PYTHONPATH=integration_tests python -m benchmarks.audited [ENGINE[:ROWS]...]

The model copies a table of ten columns into the date's partition. That is the cheapest select there is,
so the cost of the audit shows in full. Each run builds a new date; the first is not timed.
"""

import json
import sys
import tempfile
from itertools import islice
from pathlib import Path
from statistics import median

from benchmarks.peers import data, race, suites
from benchmarks.peers.on_dbt import DqcTest
from engines import Servers
from harness.targets import BIN, named

RUNS = 3
SELECT = "select *, '{{ var('bizdate') }}' as dt from {{ source('raw', 'facts') }}"
DELETE = """{{ config(pre_hook="{% if is_incremental() %}
    delete from {{ this }} where dt = '{{ var('bizdate') }}' {% endif %}") }}"""
OVERWRITE = {"partition_by": ["dt"], "incremental_strategy": "insert_overwrite", "file_format": "orc"}
# The quickest form on each engine. dbt-mysql's own delete is quadratic, so a hook does that.
INCREMENTAL = {
    "duckdb": {"incremental_strategy": "delete+insert", "unique_key": "dt"},
    "mariadb": {},
    "hive": OVERWRITE,
    "spark": OVERWRITE,
}


class Model(DqcTest):
    def __init__(self, materialized, *arguments):
        self.materialized = materialized
        super().__init__(*arguments)

    def rule(self, check):
        name, arguments = super().rule(check)
        is_broken = check.name.removeprefix("facts_") in suites.FAULTS
        return name, arguments | ({"strength": "weak"} if is_broken else {})

    def write(self):
        self.drop_schema()
        [table], family = self.tables(self.rule), self.warehouse.family
        config = {"materialized": self.materialized, **INCREMENTAL[family]}
        self.project.sources("facts")
        self.project.hive_shims()
        self.project.write("models/daily.sql", DELETE * (family == "mariadb") + SELECT)
        self.project.write("models/daily.yml", {"models": [table | {"name": "daily", "config": config}]})
        self.seconds("dbt build", suites.DAYS[0])
        if family == "mariadb":
            self.warehouse.execute(f"create index by_date on {self.schema}.daily (dt)")

    def seconds(self, command, day):
        by_dbt = (self.dbt, "build", "--vars", json.dumps({"bizdate": suites.dt(day)}))
        by_dqc = (BIN / "dqc", "run", "--bizdate", suites.dt(day))
        done, _ = self.start(*(by_dbt if command == "dbt build" else by_dqc))
        done.run.expect(0)
        return done.seconds


def compare(engine, rows, servers, folder):
    [target, *_] = named([engine])
    source = data.loaded(target, servers, folder, suites.suite("fixed", rows))
    suite = suites.suite("daily", rows)
    models = [Model(kind, suite, source, folder / kind) for kind in ("incremental", "dqc_audited")]
    days = iter(suites.DAYS[1:])
    for command in ("dbt build", "dqc run"):
        times = [[model.seconds(command, day) for model in models] for day in islice(days, RUNS + 1)]
        incremental, audited = map(median, zip(*times[1:], strict=True))
        race.row(
            [
                engine,
                f"{rows:,}",
                command,
                f"{incremental:.1f}",
                f"{audited:.1f}",
                f"{audited / incremental:.2f}",
            ]
        )
    for model in models:
        model.drop_schema()


def main(words):
    race.heading(["engine", "rows a day", "command", "incremental s", "audited s", "ratio"])
    with tempfile.TemporaryDirectory() as name:
        servers = Servers(Path(name, "servers"))
        try:
            for engine, _, rows in (word.partition(":") for word in words or INCREMENTAL):
                folder = Path(tempfile.mkdtemp(dir=name))
                compare(engine, int(rows or suites.ROWS["daily"][engine]), servers, folder)
        finally:
            servers.stop()


if __name__ == "__main__":
    main(sys.argv[1:])
