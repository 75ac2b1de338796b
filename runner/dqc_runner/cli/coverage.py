"""dqc coverage."""

from __future__ import annotations

import json
import re
from dataclasses import asdict

import click

from dqc_runner.bulk.coverage import Coverage, coverage
from dqc_runner.bulk.project import open_project
from dqc_runner.cli.options import format_option, with_settings
from dqc_runner.output.terminal import say
from dqc_runner.settings import Settings
from dqc_runner.settings.options import SELECTION
from dqc_runner.wording import count


@click.command("coverage")
@click.option(
    "--min", "least", default="0%", metavar="PERCENT", help="Exit 1 if fewer tables have a strong rule."
)
@click.option("--columns", is_flag=True, help="Also list the columns that no rule names.")
@format_option()
@with_settings(*SELECTION, "dbt", starts_dbt=True)
def coverage_command(settings: Settings, least: str, columns: bool, output_format: str) -> None:
    """List tables with no strong rule, and tables beside the sources that dbt does not know.

    \b
    dqc coverage --select source:raw --min 90%
    """
    written = re.fullmatch(r"(\d+(?:\.\d+)?) ?(%?)", least.strip())
    if not written or float(written[1]) > 100 or (not written[2] and 0 < float(written[1]) <= 1):
        raise click.UsageError(f"--min cannot be {least}. Give a percentage from 0% to 100%, such as 90%.")
    with open_project(settings) as project:
        found = coverage(project, columns)
    if output_format == "json":
        click.echo(json.dumps({"percent": found.percent, **asdict(found)}))
    else:
        _show(found)
    for note in found.notes:
        say(note, err=True)
    if found.percent < float(written[1]):
        say(f"That is below --min {least}. `dqc add` and `dqc suggest` write rules.", colour="red", err=True)
        raise SystemExit(1)


def _show(found: Coverage) -> None:
    milder = {
        name: f" ({count(rules, 'milder rule')})" if rules else "" for name, rules in found.unguarded.items()
    }
    lists = {
        "No strong rule": [name + text for name, text in milder.items()],
        "Columns with no rule": [f"{name}: {', '.join(own)}" for name, own in found.columns.items()],
        "In a source's schema, but not in the project": found.unknown,
    }
    for title, lines in lists.items():
        if lines:
            say("\n  ".join([f"{title}:", *lines]) + "\n")
    guarded = found.tables - len(found.unguarded)
    percent = 1000 * guarded // found.tables / 10  # rounded down, so that it never looks like --min
    say(f"A strong rule guards {guarded:,} of {count(found.tables, 'table')}: {percent:g}%.")
