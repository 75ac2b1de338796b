"""Every verdict, by target, rule and partition."""

from __future__ import annotations

import math
from collections.abc import Collection, Generator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, FromClause, Row, Select, bindparam, case, or_, select, true

from dqc_runner.ledger.records import Check
from dqc_runner.ledger.schema import results
from dqc_runner.model import Outcome, Result, Rule, When, utc_now

_FACTS = ("value", "limit", "baselines", "bands", "empty", "query", "rejected", "detail")
_CHECK_COLUMNS = ["partition_name" if name == "partition" else name for name in Check._fields[:-1]]


@dataclass(frozen=True)
class StoredResult:
    result: Result  # its rule is as it was then
    target: str
    day: date | None
    bizdate: date | None
    cyctime: datetime | None


def filing_day(result: Result, bizdate: date | None) -> date | None:
    """An hour belongs to its own day, though the run that checks it has the day before as its bizdate."""
    return result.period.date() if result.grain == "hour" and result.period else result.day or bizdate


def store_results(connection: Connection, outcome: Outcome, run_id: str) -> list[Result]:
    """Replace all that `run_id` has stored. Returns those results than which the ledger knows none newer."""
    connection.execute(results.delete().where(results.c.run_id == run_id))
    rows = [_row(result, outcome, run_id) for result in outcome.results]
    new = {_slot(row): row for row in rows}
    displaced = []
    names = ("id", "checked_at", "rule_key", "day", "cyctime", "partition_name", "verdict")
    for day in {row["day"] for row in rows}:
        last = select(*(results.c[name] for name in names)).where(*_last_of(outcome.target, day))
        for old in connection.execute(last).mappings():
            if row := new.get(_slot(old)):
                if old["checked_at"] <= row["checked_at"]:
                    displaced.append({"old": old["id"]})
                else:
                    row["is_last"] = False
    if displaced:
        retire = results.update().where(results.c.id == bindparam("old")).values(is_last=False)
        connection.execute(retire, displaced)
    if rows:
        connection.execute(results.insert(), rows)
    return [result for result, row in zip(outcome.results, rows, strict=True) if row["is_last"]]


def store_early(connection: Connection, outcome: Outcome, run_id: str) -> None:
    """Add results that stand in until `store_results` replaces them, and so displace none."""
    connection.execute(results.insert(), [_row(result, outcome, run_id) for result in outcome.results])


def checks_for(
    connection: Connection, target: str, when: When, tables: Collection[str] | None = None
) -> list[Check]:
    """The results that bear on a date, and the newest of any date for its partitions that outlast a day."""
    query = _as_checks(results)
    own = _last_of(target, when.bizdate)
    if tables is not None:
        own += (or_(results.c.table_id.in_(tables), results.c.table_id.is_(None)),)
    queries = [query.where(*own)]
    if when.bizdate and when.cyctime:
        queries.append(query.where(*_last_of(target, when.bizdate + timedelta(days=1))))
    elif when.bizdate:  # an hourly rule that errors cannot say which day its hour is in
        eve = _last_of(target, when.bizdate - timedelta(days=1))
        queries.append(query.where(*eve, results.c.cyctime.is_not(None), results.c.period.is_(None)))

    later, newest = results.alias("later"), results.alias("newest")
    newest_id = (
        select(later.c.id)
        .where(
            later.c.target == results.c.target,
            later.c.rule_key == results.c.rule_key,
            later.c.checked_at > results.c.checked_at,
            later.c.partition_name.is_not_distinct_from(results.c.partition_name),
            later.c.verdict != "skipped",
            later.c.facts["rejected"].as_string().is_(None),  # those rows never served any date
        )
        .order_by(later.c.checked_at.desc(), later.c.id.desc())
        .limit(1)
        .correlate(results)
        .scalar_subquery()
    )
    lasting = select(newest_id).where(*own, or_(results.c.grain.is_(None), results.c.grain == "month"))
    queries.append(_as_checks(newest).where(newest.c.id.in_(lasting)))
    return [Check._make(row) for each in queries for row in connection.execute(each).all()]


def find_results(
    connection: Connection,
    target: str,
    *,
    first: date | None = None,
    last: date | None = None,
    cyctime: datetime | None = None,
    rule_keys: Sequence[str] | None = None,
    rule_name: str | None = None,
    verdicts: Sequence[str] = (),
    strengths: Sequence[str] = (),
    superseded: bool = False,
) -> Generator[StoredResult, None, None]:
    """Newest first. Results that a later check of the same date replaced come only with `superseded`."""
    column = results.c
    query = select(results).where(column.target == target).order_by(column.id.desc())
    if not superseded:
        query = query.where(column.is_last == true())
    if first:
        query = query.where(column.day >= first)
    if last:
        query = query.where(column.day <= last)
    if cyctime:
        query = query.where(column.cyctime == cyctime)
    if rule_keys is not None:
        query = query.where(column.rule_key.in_(rule_keys))
    if rule_name:
        query = query.where(column.rule_name == rule_name)
    if verdicts:
        query = query.where(column.verdict.in_(verdicts))
    if strengths:
        query = query.where(column.strength.in_(strengths))
    with connection.execute(query, execution_options={"yield_per": 1000}) as rows:
        yield from map(_stored, rows)


def _as_checks(rows: FromClause) -> Select[Any]:
    empty = case((rows.c.verdict == "red", rows.c.facts["empty"].as_boolean()))
    return select(*(rows.c[name] for name in _CHECK_COLUMNS), empty)


def _last_of(target: str, day: date | None) -> tuple[ColumnElement[bool], ...]:
    return results.c.target == target, results.c.day == day, results.c.is_last == true()


def _slot(row: Any) -> tuple[object, ...]:
    # A skip says nothing of the data, so it hides no verdict.
    return row["rule_key"], row["day"], row["cyctime"], row["partition_name"], row["verdict"] == "skipped"


def _row(result: Result, outcome: Outcome, run_id: str) -> dict[str, Any]:
    rule = result.rule
    return {
        "run_id": run_id,
        "target": outcome.target,
        "rule_key": rule.key,
        "fingerprint": rule.fingerprint,
        "day": filing_day(result, outcome.bizdate),
        "bizdate": outcome.bizdate,
        "cyctime": outcome.cyctime or result.cyctime,
        "partition_name": result.partition,
        "grain": result.grain,
        "period": result.period,
        "verdict": result.verdict,
        "checked_at": result.checked_at or utc_now(),
        "rule_name": rule.name,
        "table_id": rule.table_id,
        "table_name": rule.table,
        "column_name": rule.column,
        "template": rule.template,
        "strength": rule.strength,
        "dimension": rule.dimension,
        "message": result.message,
        "facts": {name: fact for name in _FACTS if _known(fact := getattr(result, name))},
        "is_last": True,
    }


def _known(fact: object) -> bool:
    return math.isfinite(fact) if isinstance(fact, float) else fact not in (None, (), {})


def _stored(row: Row[Any]) -> StoredResult:
    rule = Rule(
        row.rule_key,
        row.rule_name,
        row.table_id,
        row.table_name,
        row.template,
        row.strength,
        row.fingerprint,
        row.column_name,
        row.dimension,
    )
    facts = {**row.facts, "baselines": tuple(row.facts.get("baselines", ()))}
    result = Result(
        rule,
        row.verdict,
        row.message,
        row.partition_name,
        row.grain,
        row.period,
        checked_at=row.checked_at,
        **facts,
    )
    return StoredResult(result, row.target, row.day, row.bizdate, row.cyctime)
