"""The ledger's tables as they are today. Every change also needs a file in migrations/."""

from __future__ import annotations

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Date,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
)
from sqlalchemy.engine import Dialect
from sqlalchemy.types import DateTime, Text, TypeDecorator, TypeEngine

metadata = MetaData()

# MySQL compares text without regard to case unless told otherwise.
TABLE_OPTIONS: dict[str, Any] = {
    f"{dialect}_{option}": value
    for dialect in ("mysql", "mariadb")
    for option, value in (("charset", "utf8mb4"), ("collate", "utf8mb4_bin"))
}
Id = BigInteger().with_variant(Integer, "sqlite")
Key = String(450)
Target = String(128)
Word = String(32)


class Moment(TypeDecorator[Any]):
    """A naive time with its microseconds, which MySQL drops by default."""

    impl = DateTime
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        if dialect.name not in ("mysql", "mariadb"):
            return DateTime()
        from sqlalchemy.dialects.mysql import DATETIME

        return DATETIME(fsp=6)


class LongText(TypeDecorator[str]):
    """Text past MySQL's 64 kB, and without the NUL that PostgreSQL refuses."""

    impl = Text
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        return Text(2**30) if dialect.name in ("mysql", "mariadb") else Text()

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\\0")


dags = Table(
    "ledger_dags",
    metadata,
    Column("target", Target, primary_key=True),
    Column("project", String(255), primary_key=True),
    Column("saved_at", Moment, nullable=False),
    Column("body", LargeBinary(2**30), nullable=False),  # compressed JSON: one read, and replaced whole
    **TABLE_OPTIONS,
)

builds = Table(
    "ledger_builds",
    metadata,
    Column("id", Id, primary_key=True),
    Column("run_id", String(64), nullable=False),
    Column("target", Target, nullable=False),
    Column("table_id", Key, nullable=False),
    Column("bizdate", Date),
    Column("cyctime", Moment),
    Column("status", Word, nullable=False),  # started, built, failed or rejected
    Column("changed_at", Moment, nullable=False),
    Column("message", LongText),
    Column("is_last", Boolean, nullable=False),  # the table's newest of its kind: see builds.py
    Column("rewrote", Word),
    Column("is_dated", Boolean),
    Column("definition", String(128)),
    Column("place", Word),
    Index("ledger_builds_by_date", "target", "bizdate"),
    Index("ledger_builds_last", "target", "is_last"),
    Index("ledger_builds_by_run", "run_id"),
    **TABLE_OPTIONS,
)

results = Table(
    "ledger_results",
    metadata,
    Column("id", Id, primary_key=True),
    Column("run_id", String(64), nullable=False),
    Column("target", Target, nullable=False),
    Column("rule_key", Key, nullable=False),
    Column("fingerprint", String(64), nullable=False),
    Column("day", Date),  # the date it is filed under: an hour's own day, else the bizdate
    Column("bizdate", Date),
    Column("cyctime", Moment),
    Column("partition_name", LongText),
    Column("grain", Word),
    Column("period", Moment),
    Column("verdict", Word, nullable=False),
    Column("checked_at", Moment, nullable=False),
    Column("rule_name", LongText, nullable=False),
    Column("table_id", Key),
    Column("table_name", LongText),
    Column("column_name", LongText),
    Column("template", LongText, nullable=False),
    Column("strength", Word, nullable=False),
    Column("dimension", LongText),
    Column("message", LongText, nullable=False),
    Column("facts", JSON, nullable=False),  # value, limit, baselines, bands, empty, query, rejected, detail
    Column("is_last", Boolean, nullable=False),  # the newest for its rule, day, cyctime and partition
    Index("ledger_results_by_day", "target", "day", "is_last"),
    Index("ledger_results_by_rule", "target", "rule_key", "checked_at"),
    Index("ledger_results_by_run", "run_id"),
    **TABLE_OPTIONS,
)

waivers = Table(
    "ledger_waivers",
    metadata,
    Column("id", Id, primary_key=True),
    Column("target", Target, nullable=False),
    Column("rule_key", Key, nullable=False),
    Column("first_day", Date),
    Column("last_day", Date),
    Column("cyctime", Moment),
    Column("partition_name", LongText),
    Column("reason", LongText, nullable=False),
    Column("waived_by", LongText, nullable=False),
    Column("waived_at", Moment, nullable=False),
    Column("undone_by", LongText),
    Column("undone_at", Moment),
    Column("only_empty", Boolean),
    **TABLE_OPTIONS,
)

# What is still to be told of commands that have not finished: see recording/pending.py.
pending = Table(
    "ledger_pending",
    metadata,
    Column("id", Id, primary_key=True),
    Column("owner", String(64), nullable=False),
    Column("run_id", String(64), nullable=False),
    Column("worker", String(255), nullable=False),
    Column("seen_at", Moment, nullable=False),
    Column("body", LongText, nullable=False),
    **TABLE_OPTIONS,
)
