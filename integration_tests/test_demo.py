"""`dqc demo`, and the commands that it tells the user to type next."""

import json
import shlex

import duckdb

from harness import Run
from harness.targets import BIN


def test_the_demo_and_its_repair(tmp_path):
    elsewhere = {"DBT_TARGET": "real", "DBT_PROFILES_DIR": tmp_path, "DQC_CONFIG": "real.yml"}
    demo = Run.of([BIN / "dqc", "demo", "my shop"], tmp_path, elsewhere).expect(0)
    shop = tmp_path / "my shop"

    def breaches(day):
        listed = Run.of([BIN / "dqc", "results", "--bizdate", day, "--format", "json"], shop).expect(0)
        results = json.loads(listed.stdout)["results"]
        return {
            (one["table"], one["template"]) for one in results if one["verdict"] not in ("pass", "skipped")
        }

    def reported_days():
        with duckdb.connect(shop / "shop.duckdb") as warehouse:
            return warehouse.execute("select count(distinct dt), max(dt) from rpt_user_info_d").fetchone()

    assert breaches("20240501") == set()
    assert breaches("20240502") == {
        ("ods_user_info_d", "duplicate_count"),
        ("rpt_user_info_d", "duplicate_count"),
    }
    assert breaches("20240503") == {("ods_raw_log_d", "row_count")}
    assert reported_days() == (37, "20240502")
    rejected, _, doubled, lost = (path.read_text() for path in sorted(shop.glob("alerts/*oncall*.txt")))
    assert "The published table is untouched" in rejected
    assert rejected == min(shop.glob("alerts/*growth*.txt")).read_text()
    assert "page views" in demo.stdout
    assert "no region" not in demo.stdout
    assert "ods_user_info_d" in doubled
    assert lost.strip() in demo.stdout
    assert "Reaches <b>traffic_by_region</b> (Growth team)" in (shop / "report.html").read_text()

    change_folder, *commands = (shlex.split(line) for line in demo.stdout.splitlines()[-3:])
    assert change_folder == ["cd", "my shop"]
    for command in commands:
        Run.of(command, shop).expect(0)
    assert reported_days() == (38, "20240503")


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")

    assert "not empty" in Run.of([BIN / "dqc", "demo", "."], tmp_path).expect(2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_without_dbt_it_says_what_to_install(tmp_path):
    assert "dbt-duckdb" in Run.of([BIN / "dqc", "demo", "--dbt", "no-dbt"], tmp_path).expect(2).stderr
    assert not list(tmp_path.iterdir())
