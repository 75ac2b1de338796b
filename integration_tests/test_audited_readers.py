"""A reader that polls an audited table sees only whole, good partitions, whatever its builds do."""

import json
import random
import subprocess
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress

import pytest

from harness.audited import SELECT, build, every_engine, load, model, start
from harness.project import clean_env
from harness.targets import more_seeds

COPIES = 2000  # of each row, so that writing takes a moment. The reader looks at the first and the last
LOOK = f"select dt, version, amount from {{}} where n = 0 or n = {COPIES - 1}"
TABLES = ("daily", "whole", "flat")  # by partition; replaced whole; by date, and stored with no partitions
# DuckDB lets one process open its file, so there the reader is a plugin of dbt's.
READER = """
import json, threading, time
from contextlib import suppress
from dbt.adapters.duckdb.plugins import BasePlugin

class Plugin(BasePlugin):
    def configure_connection(self, connection):
        threading.Thread(target=self.poll, args=[connection.cursor()], daemon=True).start()

    def initialize(self, config):
        self.looks = config["looks"]

    def poll(self, cursor):
        with open("seen.jsonl", "a", buffering=1) as seen, suppress(Exception):
            while True:
                for table, look in self.looks.items():
                    seen.write(json.dumps([table, cursor.execute(look).fetchall()]) + "\\n")
                    time.sleep(0.005)
"""


def set_up(project):
    start(project)
    project.warehouse.create_table("copies", {"n": "int"}, [(n,) for n in range(COPIES)])
    project.sources("orders", "copies")
    sql = f"select n, o.* from ({SELECT}) o cross join {{{{ source('raw', 'copies') }}}} c"
    hooks = {"pre_hook": "set hive.strict.checks.cartesian.product=false;"}
    hooks = hooks if project.warehouse.family == "hive" else {}
    model(project, "daily", sql, **hooks)
    model(project, "whole", sql, dqc={"partition": "none"}, **hooks)
    model(project, "flat", sql, materialized="table", **hooks)
    load(project, 1)
    build(project, 1).expect(0)
    model(project, "flat", sql, **hooks)


@contextmanager
def reading(project):
    """Gives the list of (table, rows) that the reader has seen."""
    warehouse, seen, done = project.warehouse, [], threading.Event()
    looks = {table: LOOK.format(warehouse.relation(table)) for table in TABLES}
    if warehouse.engine == "duckdb":
        project.write("plugins/reader.py", READER)
        project.profile(module_paths=["plugins"], plugins=[{"module": "reader", "config": {"looks": looks}}])
        yield seen
        lines = (project.path / "seen.jsonl").read_text().splitlines()
        seen += (json.loads(line) for line in lines if line.endswith("]]"))
        return

    # Hive 4 shows any overwrite as a gap to a select with no job, as the manual says.
    settings = ["set hive.fetch.task.conversion=none"] * (warehouse.engine == "hive4")

    def poll():
        while not done.wait(0.2 if warehouse.family in ("hive", "spark") else 0.005):
            for table, look in looks.items():
                try:
                    seen.append((table, warehouse.execute(*settings, look)))
                except Exception as error:  # without locks, a query fails if its files go while it runs
                    is_lost_file = "FILE_NOT_EXIST" in str(error) or "FileNotFound" in str(error)
                    seen.extend([] if is_lost_file else [(table, [("error", str(error)[:300], None)])])

    reader = threading.Thread(target=poll)
    reader.start()
    try:
        yield seen
    finally:
        done.set()
        reader.join()


def assert_whole_and_good(seen):
    known = {table: {"20240501"} for table in TABLES}
    for table, rows in seen:
        partitions = Counter((dt, version) for dt, version, amount in rows if amount is not None)
        dates = [dt for dt, _ in partitions]
        assert len(rows) == 6 * len(set(dates)), (table, rows)
        assert set(partitions.values()) == {6}, (table, rows)
        assert known[table] <= set(dates), (table, rows)
        known[table] = set(dates)


def started(project, day, *arguments, level="debug"):
    env = clean_env() | {"DAY": f"202405{day:02}", "DBT_TARGET_PATH": f"target-{day}"}
    command = [
        project.warehouse.target.dbt,
        "run",
        "--log-level",
        level,
        "--log-path",
        f"logs/{day}",
        *arguments,
    ]
    return subprocess.Popen(command, cwd=project.path, env=env, stdout=subprocess.PIPE, text=True)


def kill(project, day, table, statements, delay=0):
    """Kills a build once it has sent that many statements that change the published table or its folder."""
    with started(project, day, "-s", table) as dbt, suppress(StopIteration):
        words = ("delete from", "insert into", "insert overwrite", "set location", "merge into")
        changes = (line for line in dbt.stdout if any(word in line for word in words))
        for _ in range(statements):
            next(changes)
        time.sleep(delay)
        dbt.kill()


def versions(project, table):
    return {(dt[6:], version) for dt, version, _ in project.warehouse.execute(LOOK.format(table))}


@every_engine("postgres")
def test_through_bad_builds_kills_and_two_dates_at_once(project):
    set_up(project)
    with reading(project) as seen:
        load(project, 1, version=2, amounts=(1, None, 3))
        build(project, 1).expect(1)
        load(project, 1, version=3)
        kill(project, 1, "daily", 1)
        kill(project, 1, "whole", 2)
        build(project, 1).expect(0)
        load(project, 2, version=4)
        load(project, 3, version=5)
        if project.warehouse.engine == "duckdb":
            codes = [build(project, day).code for day in (2, 3)]
        else:
            both = [started(project, day, "-s", "daily", "flat", level="error") for day in (2, 3)]
            codes = [dbt.communicate()[0] or dbt.returncode for dbt in both]

    assert codes == [0, 0]
    assert versions(project, "daily") == versions(project, "flat") == {("01", 3), ("02", 4), ("03", 5)}
    assert {1, 3} <= {version for _, rows in seen for _, version, _ in rows}
    assert_whole_and_good(seen)


@pytest.mark.slow
@pytest.mark.targets("duckdb-1.11", "mariadb", "postgres", "hive-1.11", "clusters")
def test_through_kills_at_random_moments(project):
    set_up(project)
    with reading(project) as seen:
        for seed in more_seeds():
            chance = random.Random(seed)
            load(project, 1, version=seed)
            delay = chance.random() * (2 if project.warehouse.family in ("hive", "spark") else 0.02)
            kill(project, 1, chance.choice(TABLES), chance.choice([1, 1, 2]), delay)
        load(project, 1, version=0)
        build(project, 1).expect(0)

    assert [versions(project, table) for table in TABLES] == [{("01", 0)}] * 3
    assert_whole_and_good(seen)
