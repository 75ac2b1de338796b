"""What release 0.1.0 stored opens whole.

released/0.1.0.json.gz holds the ledger and dqc_results that its `dqc demo` left, after three `dqc waive`
commands, and what its own commands then printed. The times were moved to 4 May 2024.
"""

import gzip
import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb

from dqc_runner import demo
from harness import Run
from harness.targets import BIN

RELEASED = json.loads(gzip.decompress((Path(__file__).parent / "released/0.1.0.json.gz").read_bytes()))


def test_the_released_demo_carries_on(tmp_path):
    shop = shutil.copytree(demo.TEMPLATE, tmp_path / "shop")

    def dqc(*words):
        return Run.of([BIN / "dqc", *words, "--format", "json"], shop).json

    def gates():
        return {day: dqc("gate", "rpt_user_info_d", "--bizdate", day)["open"] for day in RELEASED["open"]}

    def land(**arguments):
        Run.of([BIN / "dbt", "run-operation", "land", "--args", json.dumps(arguments)], shop).expect(0)

    Run.of([BIN / "dqc", "init"], shop).expect(0)
    land(**demo.LANDING)
    Run.of([BIN / "dbt", "run", "--vars", "bizdate: 20240502"], shop).expect(0)
    columns, rows = RELEASED["history"]["columns"], RELEASED["history"]["rows"]
    with duckdb.connect(shop / "shop.duckdb") as warehouse:
        warehouse.execute(
            f"create or replace table dqc_results ({', '.join(map(' '.join, columns.items()))})"
        )
        warehouse.executemany(f"insert into dqc_results values ({', '.join('?' * len(columns))})", rows)
    (shop / ".dqc").mkdir(exist_ok=True)
    with closing(sqlite3.connect(shop / ".dqc/state.db")) as ledger:
        ledger.executescript(RELEASED["ledger"])

    assert gates() == RELEASED["open"]
    assert dqc("results", "--limit", "1000")["results"] == [
        {**old, "rejected": None} for old in RELEASED["results"]
    ]
    assert dqc("waive", "--list")["waivers"] == [{**old, "only_empty": None} for old in RELEASED["waivers"]]

    dqc("check", "--bizdate", demo.LOST_DAY)
    assert gates() == RELEASED["open"]  # no rule seems edited, and none has a new key

    land(day=demo.LOST_DAY)
    assert dqc("run", "--bizdate", demo.LOST_DAY)["blocked"] == []
    # The run shows that a model with no rule is dated, and dqc never saw it built for April.
    assert [day for day, is_open in gates().items() if is_open] == ["20240501", "20240502", "20240503"]
    # The incident that 0.1.0 left open is not told again, and it recovers.
    mails = "".join(path.read_text() for path in shop.glob("alerts/*.txt"))
    assert re.findall(r"^(\w+) ods_raw_log_d", mails, re.MULTILINE) == ["RECOVERED"]
    with duckdb.connect(shop / "shop.duckdb") as warehouse:
        kept = "select count(*) from dqc_results where checked_at < '2024-05-05'"
        assert warehouse.execute(kept).fetchone() == (len(rows),)
