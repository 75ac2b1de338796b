"""dqc gate, dqc ready and dqc waive."""

from __future__ import annotations

import json
import re
from collections import defaultdict

import click

from dqc_runner.cli.options import DATES, format_option, seconds, with_settings
from dqc_runner.commands.gate import ask
from dqc_runner.commands.waive import undo, waive
from dqc_runner.errors import DqcError
from dqc_runner.ledger.engine import open_ledger, reading
from dqc_runner.ledger.records import Waiver
from dqc_runner.ledger.waivers import find_waivers
from dqc_runner.masking import mask
from dqc_runner.output.gate import answer_json, show_answer
from dqc_runner.output.terminal import say, show_table
from dqc_runner.settings import Settings
from dqc_runner.wording import count, some

_DEFAULT_WAIT = "1h"
_wait_option = click.option(
    "--wait",
    is_flag=False,
    flag_value=_DEFAULT_WAIT,
    metavar="[TIME]",
    help=f"While the answer is no, ask again for up to 90s, 30min, 2h. Alone: {_DEFAULT_WAIT}.",
)


@click.command("gate")
@click.argument("names", nargs=-1, metavar="MODEL...")
@with_settings(*DATES, "dbt", quick=True)
@_wait_option
@format_option()
def gate_command(settings: Settings, names: tuple[str, ...], wait: str | None, output_format: str) -> None:
    """Say whether models may run for a date. Reads the ledger, and starts no dbt.

    \b
    dqc gate dw_user_info_all_d --bizdate 20240501 --wait 30min
    """
    _answer(settings, names, wait, output_format, to_read=False)


@click.command("ready")
@click.argument("names", nargs=-1, metavar="TABLE_OR_EXPOSURE...")
@with_settings(*DATES, "dbt", quick=True)
@_wait_option
@format_option()
def ready_command(settings: Settings, names: tuple[str, ...], wait: str | None, output_format: str) -> None:
    """Say whether tables or exposures may be read for a date. Reads the ledger, and starts no dbt.

    \b
    dqc ready rpt_user_info_d --bizdate 20240501 --wait 30min
    """
    _answer(settings, names, wait, output_format, to_read=True)


def _answer(
    settings: Settings, names: tuple[str, ...], wait: str | None, output_format: str, to_read: bool
) -> None:
    if wait and not re.match(r"[\d.-]", wait):  # `--wait MODEL`
        names, wait = (wait, *names), _DEFAULT_WAIT
    answer = ask(settings, names, seconds(wait), to_read=to_read)
    if output_format == "json":
        click.echo(json.dumps(answer_json(answer, settings)))
    else:
        show_answer(answer, settings)
    raise SystemExit(0 if answer.open else 1)


@click.command("waive")
@click.argument("names", nargs=-1, metavar="TABLE_OR_RULE...")
@with_settings(*DATES, "dbt")
@click.option("--reason", default="", help="Why, for the record.")
@click.option("--partition", metavar="NAME", help="Only this partition, as results name it.")
@click.option("--by", metavar="NAME", help="Who, for the record. Default: your login.")
@click.option("--ahead", "--all", is_flag=True, help="Also the rules and dates that are not failing now.")
@click.option("--undo", "is_undo", is_flag=True, help="Take a waiver back.")
@click.option("--list", "is_list", is_flag=True, help="Show the record of waivers.")
@format_option()
def waive_command(
    settings: Settings,
    names: tuple[str, ...],
    reason: str,
    partition: str | None,
    by: str | None,
    ahead: bool,
    is_undo: bool,
    is_list: bool,
    output_format: str,
) -> None:
    """Lift what is failing for a date or range, and its alerts, on the record. A name may hold * and ?.

    \b
    dqc waive ods_log_info_d --bizdate 20240501 --reason "the shop was closed"
    """
    if is_list:
        _list_waivers(settings, output_format)
        return
    if not names:
        raise DqcError("Name a table or a rule. `dqc rules` lists them.")
    if is_undo:
        changed = undo(settings, names, by=by, partition=partition)
    else:
        changed = waive(settings, names, mask(reason), by=by, partition=partition, ahead=ahead)
    target = settings.profile.target
    if output_format == "json":
        rules = list(dict.fromkeys(rule.name for rule, _ in changed))
        click.echo(json.dumps({"target": target, "undone" if is_undo else "waived": rules}))
        return
    by_span: dict[str, dict[str, None]] = defaultdict(dict)
    for rule, waiver in changed:
        by_span[_span(waiver)][rule.name] = None
    for span, own in by_span.items():
        done = "No longer waived" if is_undo else "Waived"
        say(f"{done} for {span} in {target}: {count(len(own), 'rule')} ({some(list(own))})")


def _span(waiver: Waiver) -> str:
    first, last = waiver.first_day, waiver.last_day
    days = str(waiver.cyctime or first or "runs with no date") if first == last else f"{first}..{last}"
    return f"{days} while it has no rows" if waiver.only_empty else days


def _list_waivers(settings: Settings, output_format: str) -> None:
    with reading(open_ledger(settings.load_config(validate=False), create=False)) as connection:
        record = find_waivers(connection, settings.profile.target, undone=True)
    if output_format == "json":
        click.echo(json.dumps({"waivers": [waiver._asdict() for waiver in record]}, default=str))
        return
    rows = (
        (
            waiver.rule_key.partition(":")[2] or waiver.rule_key,
            _span(waiver),
            waiver.partition,
            f"{waiver.waived_by}, {waiver.waived_at:%Y-%m-%d %H:%M} UTC",
            waiver.undone_at and f"{waiver.undone_by}, {waiver.undone_at:%Y-%m-%d %H:%M} UTC",
            waiver.reason,
        )
        for waiver in record
    )
    show_table(("rule", "date", "partition", "waived", "undone", "reason"), rows)
