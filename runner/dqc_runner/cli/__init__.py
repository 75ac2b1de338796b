"""The `dqc` command: a thin click layer whose commands load on use, so that `--help` is instant."""

from __future__ import annotations

import atexit
import gc
import io
import signal
import sys
from importlib import import_module
from typing import Any

import click

from dqc_runner.errors import DqcError
from dqc_runner.masking.exits import masked_streams
from dqc_runner.output.terminal import plain

# name -> (module in this package, one line of help). Each module defines `<name>_command`.
COMMANDS = {
    "demo": ("setup", "Play a web shop's pipeline on DuckDB: good days, an alert and a block."),
    "init": ("setup", "Add the dbt package and dqc.yml to a dbt project."),
    "calendar": ("setup", "Write a country's holidays into the project."),
    "doctor": ("doctor", "Test dbt, the connection, the ledger, channels and partitions."),
    "run": ("checks", "Build and check, hold back what is blocked, and alert."),
    "check": ("checks", "Check and alert without building."),
    "trial": ("checks", "Show verdicts for a date or range; store and send nothing."),
    "enforce": ("checks", "Gate and alert on a dbt run that something else started."),
    "gate": ("gate", "Say whether models may run for a date."),
    "ready": ("gate", "Say whether tables or exposures may be read for a date."),
    "waive": ("gate", "Lift a block and its alerts, on the record."),
    "ack": ("alerts", "Say who has a breach, and stop its reminders for a time."),
    "results": ("ledger", "List stored results."),
    "rules": ("ledger", "List the project's rules."),
    "prune": ("ledger", "Delete old rows from the ledger."),
    "subscriptions": ("alerts", "Show who hears of what."),
    "alerts": ("alerts", "List, send and test alerts."),
    "compare": ("compare", "Compare figures across databases."),
    "watch": ("compare", "Check streaming tables again and again."),
    "report": ("report", "Write the state of the data as one HTML file."),
    "add": ("bulk", "Add one rule to many tables or columns."),
    "import": ("bulk", "Add rules from a CSV or Excel sheet."),
    "export": ("bulk", "Write rules to a CSV or Excel sheet."),
    "coverage": ("coverage", "List the tables and columns that no rule watches."),
    "suggest": ("bulk", "Propose rules from recent partitions."),
}


class Refusal(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"{__name__}.{COMMANDS[cmd_name][0]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, line) for name, (_, line) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        # Commands load large, acyclic data and end soon. The collector would only walk it again and again.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe cannot encode every table's name
            sys.stdout.reconfigure(errors="backslashreplace")
        # As an exception, SIGTERM unwinds through whatever must stop dbt or end a transaction.
        earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        try:
            with masked_streams():
                return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(128 + signal.SIGINT)  # click would exit 1, which here means "blocked"
        except BrokenPipeError:
            raise  # click ends quietly, as `dqc results | head` should
        except (DqcError, OSError) as error:
            raise Refusal(plain(error)) from error
        finally:
            signal.signal(signal.SIGTERM, earlier)


@click.group(cls=Commands)
@click.version_option(package_name="dbt-dqc")
def main() -> None:
    """Stop bad data at the partition where it lands.

    Exit 0: go on. Exit 1: something is blocked or failed to build. Exit 2: dqc could not do the job.
    """
