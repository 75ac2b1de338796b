"""dqc from Python. `options` are the command line's, spelt as arguments.

A block is an answer, not an exception: see `Outcome.ok` and `Answer.open`. What would exit 2 raises DqcError.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from dqc_runner.commands.check import check as _check
from dqc_runner.commands.gate import Answer, ask
from dqc_runner.commands.run import run as _run
from dqc_runner.dbt.invoke import settled
from dqc_runner.errors import DqcError
from dqc_runner.model import Outcome
from dqc_runner.settings import Options as Given
from dqc_runner.settings import Settings
from dqc_runner.settings.guard import guarded

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Answer", "DqcError", "Options", "Outcome", "backfill", "check", "gate", "ready", "run"]

Date = date | str | int | None


class Options(TypedDict, total=False):
    cyctime: datetime | str | None
    select: str | Sequence[str]
    exclude: str | Sequence[str]
    selector: str | None
    state: Path | str | None
    defer: bool
    vars: Mapping[str, Any]
    target: str | None
    profile: str | None
    project_dir: Path | str | None
    profiles_dir: Path | str | None
    threads: int | None
    full_refresh: bool
    dbt: str | None
    config: Path | str | None


def run(bizdate: Date = None, *, wait: float = 0, **options: Unpack[Options]) -> Outcome:
    """Build and check one date, hold back what is blocked, and alert. `wait` is in seconds."""
    with guarded(settings := _settings(bizdate, options)):
        [outcome] = _run(_one_date(settings), wait=wait)
    return outcome


def check(bizdate: Date = None, *, wait: float = 0, **options: Unpack[Options]) -> Outcome:
    """Check one date and alert, without building."""
    with guarded(settings := _settings(bizdate, options)):
        [outcome] = _check(_one_date(settings), wait=wait)
    return outcome


def backfill(
    first: Date, last: Date, *, keep_going: bool = False, resume: bool = False, **options: Unpack[Options]
) -> list[Outcome]:
    """`run` for each date, oldest first, up to the first that is blocked."""
    with guarded(settings := _settings(f"{first}..{last}", options)):
        return list(_run(settings, keep_going=keep_going, resume=resume))


def gate(
    models: str | Sequence[str], bizdate: Date = None, *, wait: float = 0, **options: Unpack[Options]
) -> Answer:
    """May these models run? Reads only the ledger. `wait` is in seconds."""
    with guarded(settings := _settings(bizdate, options), quick=True):
        return ask(settled(settings), _words(models), wait)


def ready(
    names: str | Sequence[str], bizdate: Date = None, *, wait: float = 0, **options: Unpack[Options]
) -> Answer:
    """May these tables or exposures be read? Reads only the ledger. `wait` is in seconds."""
    with guarded(settings := _settings(bizdate, options), quick=True):
        return ask(settled(settings), _words(names), wait, to_read=True)


def _words(given: str | Iterable[str]) -> tuple[str, ...]:
    return tuple((given if isinstance(given, str) else " ".join(given)).split())


def _settings(bizdate: Date, options: Options) -> Settings:
    given: dict[str, Any] = {**options, "bizdate": bizdate}
    return Settings(Given(**given | {name: _words(given.get(name) or ()) for name in ("select", "exclude")}))


def _one_date(settings: Settings) -> Settings:
    if len(settings.period.whens) > 1:
        raise DqcError("This takes one date. For a range, call backfill().")
    return settings
