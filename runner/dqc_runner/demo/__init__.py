"""`dqc demo`: a web shop's pipeline on DuckDB, played with the same commands that a user types."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from itertools import count
from pathlib import Path

import click

from dqc_runner.dbt.invoke import Dbt
from dqc_runner.dbt.worker import executable
from dqc_runner.errors import DqcError
from dqc_runner.install import init
from dqc_runner.settings import Options, Settings

TEMPLATE = Path(__file__).with_name("project")
HISTORY = "20240403..20240430"  # the week before it gives the first baselines
GOOD_DAY, DOUBLED_DAY, LOST_DAY = "20240501", "20240502", "20240503"
LANDING = {"day": LOST_DAY, "days": 38, "doubled_users": DOUBLED_DAY, "lost_log": LOST_DAY}
DASHBOARD = "traffic_by_region"
DASHBOARD_YAML = f"""\
      - name: region
        tests:
          - dqc.null_count
    config:
      materialized: dqc_audited  # built aside, and published only if no strong rule is red

exposures:
  - name: {DASHBOARD}
    type: dashboard
    owner: {{name: Growth team, email: growth@example.com}}
    depends_on: ["ref('rpt_user_info_d')"]
"""
PIPELINE = """\
ods_raw_log_d -> ods_log_info_d -> dw_user_info_all_d -> rpt_user_info_d
                ods_user_info_d ---^"""


def play(folder: Path | None, dbt: str | None) -> None:
    folder = folder or unused_folder()
    if folder.exists() and any(folder.iterdir()):
        raise DqcError(f"{folder} is not empty. Name a new folder for the demo, or delete that one.")
    stage = Stage(folder, dbt)

    scene(f"A web shop's log warehouse, with five weeks of history, in {folder}")
    click.echo(PIPELINE)
    stage.set_up()

    scene("1 May: a good day. Every table is built and every rule passes.")
    stage.dqc("run", "--bizdate", GOOD_DAY)

    scene("A dashboard now reads the last table, so that becomes `materialized: dqc_audited`.")
    stage.add_dashboard()

    scene("1 May is loaded again, and many users lose their region.")
    stage.operation("land", {"day": GOOD_DAY, "lost_regions": GOOD_DAY})
    stage.dqc("run", "--bizdate", GOOD_DAY, expect=1)
    stage.dqc("ready", DASHBOARD, "--bizdate", GOOD_DAY, expect=1)

    scene("The dashboard still shows the good rows. Then the load is mended, and the day runs again.")
    click.echo(stage.operation("dashboard", {"day": GOOD_DAY}))
    stage.operation("land", {"day": GOOD_DAY})
    stage.dqc("run", "--bizdate", GOOD_DAY)
    stage.dqc("ready", DASHBOARD, "--bizdate", GOOD_DAY)

    scene("April: rules can look back, too.")
    stage.dqc("check", "--bizdate", HISTORY)

    scene("2 May: some users arrive twice. That rule is weak, so it alerts and blocks nothing.")
    stage.dqc("run", "--bizdate", DOUBLED_DAY)

    scene("3 May: the log never arrives. That rule is strong, so nothing is built on the gap.")
    stage.dqc("run", "--bizdate", LOST_DAY, expect=1)

    scene("The mail for whoever is on call. It was written to alerts/, and not sent.")
    newest = max((folder / "alerts").glob("*oncall*.txt"), key=lambda path: path.stat().st_mtime_ns)
    click.echo(newest.read_text(encoding="utf-8").rstrip())

    scene("The report")
    stage.dqc("report", "--output", "report.html", "--bizdate", LOST_DAY)

    scene("Your turn. The rules are in models/schema.yml. To bring the lost log and lift the block:")
    click.echo(f"cd {shlex.quote(str(folder))}")
    click.echo(f"{typed('dbt', executable(dbt))} run-operation land --args '{{day: {LOST_DAY}}}'")
    ours = shutil.which("dqc", path=Path(sys.executable).parent) or "dqc"
    named = f" --dbt {typed('dbt', executable(dbt))}" if dbt else ""
    click.echo(f"{typed('dqc', ours)} run --bizdate {LOST_DAY}{named}")


def unused_folder() -> Path:
    """An earlier demo may hold the user's experiments."""
    names = (Path("dqc-demo" if number == 1 else f"dqc-demo-{number}") for number in count(1))
    return next(name for name in names if not name.exists())


def scene(title: str) -> None:
    click.secho(f"\n== {title}", bold=True)


def typed(name: str, path: str) -> str:
    return name if shutil.which(name) == path else shlex.quote(path)


class Stage:
    def __init__(self, folder: Path, dbt: str | None) -> None:
        self.folder = folder.resolve()
        self.existed = folder.exists()
        folder.mkdir(parents=True, exist_ok=True)
        # Given outright, so that DBT_TARGET and its kin cannot point the demo at a real warehouse.
        self.settings = Settings(Options(self.folder, self.folder, profile="shop", target="prod", dbt=dbt))

    def set_up(self) -> None:
        try:
            shutil.copytree(TEMPLATE, self.folder, dirs_exist_ok=True)
            init(self.folder)
            self.operation("land", LANDING)
        except DqcError as error:
            shutil.rmtree(self.folder)
            if self.existed:
                self.folder.mkdir()
            raise DqcError(f"{error}\nThe demo needs DuckDB's adapter: pip install dbt-duckdb") from error

    def add_dashboard(self) -> None:
        """The last table's columns end schema.yml."""
        with (self.folder / "models/schema.yml").open("a", encoding="utf-8") as schema:
            schema.write(DASHBOARD_YAML)
        click.echo(DASHBOARD_YAML.rstrip())

    def operation(self, macro: str, arguments: Mapping[str, object]) -> str:
        with Dbt(self.settings) as dbt:
            return "\n".join(dbt.run_operation(macro, arguments))

    def dqc(self, *arguments: str, expect: int = 0) -> None:
        click.secho(f"$ dqc {' '.join(arguments)}", dim=True)
        done = subprocess.run(
            [sys.executable, "-m", "dqc_runner", *arguments],
            cwd=self.folder,
            env=own_environment(executable(self.settings.options.dbt)),
        )
        if done.returncode != expect:
            raise DqcError(
                f"The demo stopped: `dqc {arguments[0]}` exited with {done.returncode}, not {expect}."
            )


def own_environment(dbt: str) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("DBT_", "DQC_"))}
    return kept | {"DQC_DBT": dbt, "DO_NOT_TRACK": "1"}
