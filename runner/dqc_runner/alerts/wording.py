"""What a message says, in the order that a tired reader needs it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache

import jinja2

from dqc_runner import wording
from dqc_runner.alerts.notices import Finding, Message, Notice
from dqc_runner.model import When
from dqc_runner.wording import count

MAIL_ITEMS = 200
NAMES_SHOWN = 30
TEXT_SHOWN = 1000
QUERY_SHOWN = 5000
COMMANDS_SHOWN = 5
# Line breaks, terminal escapes and the marks that turn text around.
CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]+")


def one_line(text: str, most: int = TEXT_SHOWN) -> str:
    text = CONTROLS.sub(" ", text).strip()
    return text if len(text) <= most else text[: most - 3] + "..."


def some(names: Sequence[str], most: int) -> str:
    return one_line(wording.some(names, most), 200 * most)


@dataclass(frozen=True)
class Item:
    """One entry of a message: a notice, or all the notices about one empty partition."""

    label: str
    tone: str
    place: str
    rule: str
    says: str
    notes: str = ""
    query: str = ""
    rows: Sequence[Sequence[str]] = ()

    @property
    def line(self) -> str:
        return f"{self.label} {self.place}: {self.rule + ': ' if self.rule else ''}{self.says}"


def _groups(notices: Iterable[Notice]) -> list[list[Notice]]:
    groups: dict[object, list[Notice]] = {}
    for number, notice in enumerate(notices):
        found = notice.finding
        together = found.empty and found.verdict == "red"
        groups.setdefault((found.table_id, found.table, found.slot) if together else number, []).append(
            notice
        )
    return list(groups.values())


def _item(group: Sequence[Notice]) -> Item:
    notice, found = group[0], group[0].finding
    when = found.partition or found.cyctime or found.bizdate
    place = one_line(" ".join(filter(None, [found.table or found.rule or "dqc", when])), 300)
    rule, says = one_line(found.rule if found.table else "", 200), one_line(found.message)
    if notice.kind == "recovery":
        return Item("RECOVERED", "pass", place, rule, says)
    if len(group) > 1:
        rule, says = "", f"no rows, which turns {len(group)} rules red"
    elif found.limit and found.limit not in found.message and found.verdict != "error":
        says += f" (limit: {one_line(found.limit, 200)})"
    if found.rejected and found.blocks:
        says += ". The published table is untouched"
    label = {"rule": found.verdict.upper(), "overdue": "OVERDUE"}.get(found.topic, "FAILED")
    notes = [
        ("strong: blocks" if found.blocks else found.strength) if found.topic == "rule" else "",
        f"the rejected build is {one_line(found.rejected, 300)}" if found.rejected else "",
        "still open" if notice.kind == "repeat" else "",
        f"acknowledged by {one_line(notice.acknowledged_by, 100)}" if notice.acknowledged_by else "",
        "owner " + some(found.owners, 3) if found.owners else "",
        one_line(found.description, 300) if len(group) == 1 else "",
    ]
    # A query keeps its lines, since one may end in a comment. Cut short, it could find the wrong rows.
    query = "\n".join(
        filter(None, (CONTROLS.sub(" ", line).strip() for line in (found.query or "").split("\n")))
    )
    if found.empty or len(query) > QUERY_SHOWN:
        query = "" if found.empty else "-- too long to show: `dqc results --format json` has it"
    rows = [[one_line(cell, 200) for cell in row] for row in notice.rows]
    tone = "orange" if found.verdict in ("orange", "unjudged") else "red"
    return Item(label, tone, place, rule, says, "; ".join(filter(None, notes)), query, rows)


def reached(message: Message, most: int) -> str:
    """The exposures that its blocks reach, with their owners."""
    exposures = (each for notice in message.alerts for each in notice.finding.exposures)
    names = (each["name"] + (f" ({each['owner']})" if each["owner"] else "") for each in exposures)
    return some(list(dict.fromkeys(names)), most)


def scope(message: Message) -> str:
    """The target and the dates: `prod 2024-05-01..2024-05-07`."""
    findings = [notice.finding for notice in message.notices]
    dates = sorted({day for found in findings if (day := found.day or found.bizdate)})
    span = "..".join(dict.fromkeys(dates[:1] + dates[-1:]))
    return one_line(
        " ".join(filter(None, [next((found.target for found in findings if found.target), ""), span])), 100
    )


def subject(message: Message) -> str:
    alerts, recoveries = message.alerts, message.recoveries
    notices = alerts or recoveries
    groups = _groups(notices)
    what = some(list(filter(None, dict.fromkeys(n.finding.table or n.finding.rule for n in notices))), 2)
    if notices[0].finding.topic == "run":
        what = "dqc could not run" if alerts else "dqc runs again"
    parts = [f"{_item(groups[0]).label} {what}"]
    if len(groups) > 1:
        parts.append(count(len(groups), "problem" if alerts else "check"))
    if alerts and message.blocked:
        parts.append(f"{count(len(message.blocked), 'model')} held back")
    if alerts and all(notice.kind == "repeat" for notice in alerts):
        parts.append("still open")
    if not alerts and message.still_open:
        parts.append(f"{count(message.still_open, 'problem')} still open")
    if alerts and recoveries:  # the larger number leads, but what is wrong is never left out
        is_most = len(recoveries) > len(groups)
        parts.insert(
            0 if is_most else len(parts), f"{len(recoveries):,} {'RECOVERED' if is_most else 'recovered'}"
        )
    return one_line(f"[{' '.join(['dqc', scope(message)]).strip()}] {', '.join(parts)}", 200)


def _command(words: Sequence[str], findings: Sequence[Finding]) -> str:
    first = findings[0]
    dates = sorted({found.bizdate.replace("-", "") for found in findings if found.bizdate})
    hours = {found.cyctime or found.hour for found in findings}
    when = ["--bizdate", "..".join(dict.fromkeys(dates[:1] + dates[-1:]))] if dates else []
    if len(hours) == 1 and (hour := hours.pop()):
        when = wording.date_words(When(cyctime=datetime.fromisoformat(hour)))
    target = ["--target", first.target] if first.target else []
    return CONTROLS.sub(" ", wording.command(*words, *when, *target, *first.options))


def _selector(found: Finding) -> str:
    kind, _, rest = (found.table_id or "").partition(".")
    return f"source:{rest.partition('.')[2]}+" if kind == "source" else f"{found.table}+"


def rerun_commands(message: Message) -> list[str]:
    findings = [notice.finding for notice in message.alerts]
    commands = []
    if rules := [found for found in findings if not found.indicator]:
        tables = list(dict.fromkeys(map(_selector, rules)))
        narrow = len(tables) <= COMMANDS_SHOWN and all(found.table for found in rules)
        commands.append(_command(["run", *(["--select", *tables] if narrow else [])], rules))
    if indicators := [found for found in findings if found.indicator]:
        commands.append(_command(["compare", *dict.fromkeys(found.rule for found in indicators)], indicators))
    return commands


def waive_commands(message: Message) -> list[str]:
    """One for each date and rule, or empty table: a pasted line waives no more than its reader saw."""
    commands: dict[str, None] = {}
    for notice in message.alerts:
        found = notice.finding
        if found.topic == "rule" and len(commands) < COMMANDS_SHOWN:
            name = found.table if found.empty and found.table else found.rule
            commands[_command(["waive", name], [found]) + " --reason ..."] = None
    return list(commands)


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=jinja2.select_autoescape(["html.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def mail(message: Message, not_attached: Sequence[str] = ()) -> tuple[str, str]:
    """The plain text and the HTML of a mail."""
    alerts, recoveries = _groups(message.alerts), _groups(message.recoveries)
    context = {
        "subject": subject(message),
        "scope": scope(message),
        "alerts": list(map(_item, alerts[:MAIL_ITEMS])),
        "more_alerts": max(0, len(alerts) - MAIL_ITEMS),
        "recoveries": list(map(_item, recoveries[:MAIL_ITEMS])),
        "more_recoveries": max(0, len(recoveries) - MAIL_ITEMS),
        "blocked": some(message.blocked, NAMES_SHOWN) if alerts else "",
        "reached": reached(message, NAMES_SHOWN),
        "is_rejected": any(notice.finding.rejected for notice in message.alerts),
        "not_attached": some(not_attached, NAMES_SHOWN),
        "rerun": rerun_commands(message),
        "waive": waive_commands(message),
    }
    text, html = (_templates().get_template(f"mail.{kind}.j2").render(context) for kind in ("txt", "html"))
    return text, html


def chat(message: Message, fits: Callable[[str], bool]) -> str:
    """As much as fits a chat or a text message, worst first, saying how much is left out."""
    listed = list(map(_item, _groups(message.alerts) + _groups(message.recoveries)))
    held = [f"Held back: {some(message.blocked, 5)}"] if message.blocked and message.alerts else []
    held += [f"Reaches: {names}"] if (names := reached(message, 5)) else []
    rerun = [f"Rerun: {command}" for command in rerun_commands(message)]
    waive = [f"Waive: {command}" for command in waive_commands(message)[:1]]
    for rows in (100, 50, 20, 5, 0):
        detailed = [line for item in listed for line in (item.line, *_evidence(item, rows))]
        if fits(whole := "\n".join(detailed + held + rerun + waive)):
            return whole

    def first(shown: int, footer: list[str], width: int = 300) -> str:
        rest = [f"{len(listed) - shown:,} more left out"] if shown < len(listed) else []
        return "\n".join([one_line(item.line, width) for item in listed[:shown]] + rest + footer)

    for footer in (held + rerun + waive, held, []):
        shown = 0
        while shown < len(listed) and fits(first(shown + 1, footer)):
            shown += 1
        if shown:
            return first(shown, footer)
    return next((text for width in range(300, 20, -5) if fits(text := first(1, [], width))), first(0, []))


def _evidence(item: Item, most: int) -> list[str]:
    query = f"Bad rows: {item.query}".split("\n") if item.query else []
    rows = [" | ".join(row) for row in item.rows[: most + 1]] if most else []  # the first is the header
    rest = [f"{count(left, 'bad row')} left out"] if (left := len(item.rows) - 1 - most) > 0 else []
    return ["  " + line for line in (*query, *rows, *rest)]
