"""The gate's answer: what holds it, and the command that would open it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, get_args

from dqc_runner.commands.gate import Answer
from dqc_runner.gate.rules import Hold, Reason
from dqc_runner.model import INDICATOR
from dqc_runner.output.summary import PLACE, same_vars, show_waive_hint
from dqc_runner.output.terminal import describe, say
from dqc_runner.settings import Settings
from dqc_runner.wording import command, date_words, some

_MOST_HOLDS = 20
_CAUSES_FIRST = get_args(Reason)


def answer_json(answer: Answer, settings: Settings) -> dict[str, Any]:
    """The object that `dqc run` prints, whose `results` are here the holds."""
    when = answer.when
    return {
        "bizdate": when.bizdate and when.bizdate.isoformat(),
        "cyctime": when.cyctime and when.cyctime.isoformat(),
        "target": answer.target,
        "open": answer.open,
        **({"ready": answer.open} if answer.is_to_read else {}),
        "blocked": list(answer.blocked),
        "results": [_hold_json(answer, hold) for hold in answer.holds],
        "own": [_hold_json(answer, hold) for hold in answer.own],
        "acknowledged": list(answer.taken),
        "commands": _openers(answer, settings),
    }


def _hold_json(answer: Answer, hold: Hold) -> dict[str, Any]:
    return {
        "rule": hold.rule and hold.rule.name,
        "table": _table(answer, hold),
        "column": hold.rule and hold.rule.column,
        "template": hold.rule and hold.rule.template,
        "partition": hold.partition,
        "strength": "strong",
        "verdict": hold.reason if hold.reason in ("red", "skipped") else "error",
        "value": None,
        "baselines": [],
        "reason": hold.reason,
        "message": hold.message,
    }


def show_answer(answer: Answer, settings: Settings) -> None:
    place = describe(answer.when, answer.target)
    yes, no, verb = ("READY", "NOT READY", "be read") if answer.is_to_read else ("OPEN", "CLOSED", "run")
    if answer.open:
        say(f"{yes}: {some(answer.models)} may {verb} for {place}", colour="green")
    else:
        say(f"{no}: {some(answer.blocked)} may not {verb} for {place}", colour="red")
        _show_holds(answer, answer.holds)
        _show_openers(answer, settings)
    if answer.own:
        names = some(list(dict.fromkeys(answer.dag.tables[key].name for h in answer.own for key in h.tables)))
        say(f"{names} itself is not ready to be read (`dqc ready` asks that):", colour="yellow")
        _show_holds(answer, answer.own)


def _show_holds(answer: Answer, holds: Sequence[Hold]) -> None:
    for hold in sorted(holds, key=lambda hold: _CAUSES_FIRST.index(hold.reason))[:_MOST_HOLDS]:
        where = " ".join(
            filter(None, (_table(answer, hold), hold.partition, f"({hold.rule.name})" if hold.rule else None))
        )
        say(f"  {hold.reason:<10} {where}{': ' if where else ''}{hold.message}")
    if len(holds) > _MOST_HOLDS:
        say(f"  ... and {len(holds) - _MOST_HOLDS:,} more, which --format json lists")


def _show_openers(answer: Answer, settings: Settings) -> None:
    for line in answer.taken:
        say(line)
    if not answer.when.bizdate:
        say("No date was given. If the tables are checked by date, add --bizdate.")
    aim = "make it ready" if answer.is_to_read else "open it"
    say(f"To {aim}, mend any cause above, then{same_vars(settings)}:")
    say("  " + "\n  ".join(_openers(answer, settings)))
    failing = [
        (hold.rule, hold.empty) for hold in answer.holds if hold.reason in ("red", "error") and hold.rule
    ]
    show_waive_hint(failing, answer.when, settings)


def _table(answer: Answer, hold: Hold) -> str | None:
    return answer.dag.tables[hold.table_id].name if hold.table_id else None


def _openers(answer: Answer, settings: Settings) -> list[str]:
    selections: dict[tuple[str, ...], set[str]] = defaultdict(set)
    rejected = {hold.table_id for hold in answer.holds if hold.reason == "rejected"}
    for hold in answer.holds:
        dates = date_words(answer.when, hold.cyctime)
        if hold.rule and hold.rule.key.startswith(INDICATOR):
            selections[("compare", *dates, hold.rule.name)] = set()
            continue
        # A skipped rule's table was not built.
        is_unbuilt = hold.reason in ("failed", "unfinished", "unbuilt", "stale", "skipped")
        verb = "run" if is_unbuilt or not rejected.isdisjoint(hold.tables) else "check"
        names = selections[(verb, *dates)]
        for table_id in hold.tables:
            table = answer.dag.tables[table_id]
            names.add(f"source:{table.id.split('.', 2)[2]}" if table.kind == "source" else table.name)
    place = settings.options.words(*PLACE)
    return [
        command(*words, *(["--select", *sorted(names)] if 0 < len(names) <= _MOST_HOLDS else []), *place)
        for words, names in sorted(selections.items(), key=lambda item: item[0][0] != "run")
    ]
