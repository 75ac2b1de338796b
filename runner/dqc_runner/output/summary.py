"""What a person reads after a run: what breached, what is held back, and what to type next."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from dqc_runner.model import PASSING, WORST_FIRST, Outcome, Result, Rule, When
from dqc_runner.output.terminal import describe, say, show_table
from dqc_runner.settings import Settings
from dqc_runner.settings.options import SELECTION, WHERE
from dqc_runner.wording import command, count, date_words, some

_LONGEST_QUERY = 4000
PLACE = ("target", *WHERE)
_MOST_ROWS = 50
_MOST_HINTS = 3
_MOST_NAMES = 10
_STRENGTHS = ("strong", "weak", "info")


def show_outcome(outcome: Outcome, *, every: bool = False, is_trial: bool = False) -> None:
    shown = [result for result in outcome.results if every or result.verdict not in ("pass", "skipped")]
    shown.sort(
        key=lambda r: (r.verdict in PASSING, _STRENGTHS.index(r.rule.strength), WORST_FIRST.index(r.verdict))
    )
    if rows := list(_rows(shown, outcome)):
        say()
        most = len(rows) if every else _MOST_ROWS
        show_table(("verdict", "strength", "table", "partition", "rule", "finding"), rows[:most])
        if len(rows) > most:
            say(f"... and {len(rows) - most:,} more. `dqc results` lists them all.")
    for build in outcome.failed_builds:
        what = f"{build.table} is not ready" if build.is_earlier else f"Failed to build {build.table}"
        what = f"{build.table} was not published" if build.is_rejected else what
        say(f"\n{what}: {build.message}", colour="red")

    verdicts = Counter(result.verdict for result in outcome.results)
    tally = [f"{verdicts[verdict]:,} {verdict}" for verdict in WORST_FIRST if verdicts[verdict]]
    built = outcome.built & outcome.tables.keys()
    tally += [f"{count(len(built), 'table')} built"] if built else []
    word = "OK" if outcome.ok else "WOULD BLOCK" if is_trial else "BLOCKED"
    place = describe(When(outcome.bizdate, outcome.cyctime), outcome.target)
    gap = "\n" if rows or outcome.failed_builds else ""
    say(f"{gap}{word}: {place}: {', '.join(tally) or 'nothing ran'}", colour="green" if outcome.ok else "red")
    if outcome.blocked:
        say(f"{'Would hold' if is_trial else 'Held'} back: {some(outcome.blocked)}")
    if outcome.exposures:
        say(f"Reaches: {some([exposure.name for exposure in outcome.exposures])}")


def _rows(results: Sequence[Result], outcome: Outcome) -> Iterator[tuple[object, ...]]:
    """One row for all the rules that one empty partition, or one error, turned."""
    groups = defaultdict(list)
    for result in results:
        rule, waived = result.rule, result.rule.key in outcome.waived and result.verdict != "pass"
        shared = result.verdict == "error" or (result.empty and result.verdict == "red")
        cause = result.message if shared else rule.key
        verdict = f"{result.verdict} (waived)" if waived else result.verdict
        groups[verdict, rule.strength, rule.table, result.partition, cause].append(result)
    for (*cells, _), (first, *others) in groups.items():
        yield *cells, first.rule.name + (f" and {len(others)} more" if others else ""), first.message


def show_next_steps(outcome: Outcome, settings: Settings, verb: str) -> None:
    """After a block. In a range, the command takes up from this date."""
    when, last = When(outcome.bizdate, outcome.cyctime), settings.period.whens[-1].bizdate
    causes = [result for result in outcome.blocking if result.verdict != "skipped"]
    queries = list(
        dict.fromkeys(_on_one_line(result.query) for result in causes if result.query and not result.empty)
    )
    if queries:
        say("\nSee the bad rows:\n  " + "\n  ".join(queries[:_MOST_HINTS]))

    dates = date_words(when)
    if last and when.bizdate and last > when.bizdate:
        dates[-1] += f"..{last:%Y%m%d}"
    place = settings.options.words(*PLACE)
    if verb == "enforce" and not settings.options.target:
        place += ("--target", outcome.target)
    rest = [*settings.options.words(*SELECTION, "defer"), *place]
    rest += settings.options.words("dbt") if settings.options.dbt != os.environ.get("DQC_DBT") else ()
    earlier = [build.table for build in outcome.failed_builds if build.is_earlier]
    if earlier and settings.options.select:
        rest[1:1] = earlier
    again = command("check" if verb == "check" else "run", *dates, *rest)
    say(f"\nMend the cause, then{same_vars(settings)}:\n  {again}")
    show_waive_hint([(result.rule, result.empty) for result in causes], when, settings)


def same_vars(settings: Settings) -> str:
    """They are not printed, since one may be a secret."""
    return ", with the same --vars" if settings.options.vars else ""


def show_waive_hint(failing: Sequence[tuple[Rule, bool]], when: When, settings: Settings) -> None:
    """Each rule comes with whether it failed for an empty partition."""
    # A table's name waives an empty partition's rules for being empty, and for nothing else.
    names = list(dict.fromkeys((empty and rule.table) or rule.name for rule, empty in failing))
    if names:
        some_of = f" (the first {_MOST_NAMES} of {len(names):,})" if len(names) > _MOST_NAMES else ""
        words = (*names[:_MOST_NAMES], *date_words(when), *settings.options.words(*PLACE))
        say(f"Or let this data through, on the record{some_of}{same_vars(settings)}:")
        say("  " + command("waive", *words, "--reason", "..."))


def _on_one_line(sql: str) -> str:
    if len(sql) > _LONGEST_QUERY:
        return "-- too long to show: `dqc results --format json` has it"
    return sql if "--" in sql else " ".join(filter(None, map(str.strip, sql.splitlines())))


def show_backtest(outcomes: Sequence[Outcome]) -> None:
    """How often each rule would have fired."""
    worst: dict[str, dict[object, Result]] = defaultdict(dict)
    for outcome in outcomes:
        for result in sorted(outcome.results, key=lambda result: -WORST_FIRST.index(result.verdict)):
            worst[result.rule.key][outcome.bizdate] = result
    rows = []
    for by_day in worst.values():
        verdicts = Counter(result.verdict for result in by_day.values())
        fired = [(day, r) for day, r in by_day.items() if r.verdict in ("red", "orange", "error")]
        rule = next(iter(by_day.values())).rule
        counts = (verdicts["red"], verdicts["orange"], verdicts["error"], verdicts["unjudged"])
        last = f"{fired[-1][0]}: {fired[-1][1].message}" if fired else ""
        rows.append((-len(fired), rule.name, rule.strength, f"{len(fired)} of {len(by_day)}", *counts, last))
    say()
    headings = ("rule", "strength", "fired", "red", "orange", "error", "unjudged", "last time")
    show_table(headings, [row[1:] for row in sorted(rows)])
    blocked = [str(outcome.bizdate) for outcome in outcomes if not outcome.ok]
    if blocked:
        say(f"\nWOULD BLOCK {len(blocked)} of {len(outcomes)} dates: {some(blocked, 10)}", colour="red")
    else:
        say(f"\nOK: none of {len(outcomes)} dates would be blocked", colour="green")
