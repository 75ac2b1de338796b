"""A command's dbt: one process, started on first use, that parses once and is then invoked often."""

from __future__ import annotations

import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from dqc_runner import dates, private
from dqc_runner.dbt import parses
from dqc_runner.dbt.manifest import Manifest, read_artifact, read_manifest
from dqc_runner.dbt.worker import Event, Reply, Worker, executable
from dqc_runner.errors import DqcError
from dqc_runner.model import Dag, digest, utc_now
from dqc_runner.settings import Settings
from dqc_runner.settings.environment import NARROWING, Environment
from dqc_runner.settings.guard import watch_secrets
from dqc_runner.settings.options import SELECTION

Vars = Mapping[str, Any]

_ABANDONED_AFTER_SECONDS = 7 * 86400
_BY_STATE = re.compile(r"\b(state|result|source_status):")
_NO_JOB: Vars = {
    "nodes": [],
    "groups": {},
    "holding": [],
    "waivers": {},
    "to_build": [],
    "order": {},
    "hooks": [],
    "names": {},
    "dates": [],
    "store": False,
}


class Dbt:
    """Use it in a `with`. Wherever it takes `variables`, they go on top of --vars."""

    parsed_at: datetime
    may_select_nothing = False  # the selection is of what has changed
    known: Dag | None = None  # the ledger's, from which rules keep their keys

    def __init__(self, settings: Settings) -> None:
        self._settings, self._stack = settings, ExitStack()
        self._worker: Worker | None = None
        self.forget()

    def __enter__(self) -> Dbt:
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    @property
    def settings(self) -> Settings:
        """As dbt sees them, with the target and environment that it really has."""
        self._running()
        return self._settings

    def forget(self) -> None:
        """The project may have been edited."""
        self._parsed: tuple[Manifest, parses.Parse] | None = None
        self._alike: set[str] = set()
        self._selected: set[str] | None = None
        if self._worker and self._worker.process.poll() is not None:
            self._stack.close()
            self._worker = None

    def parse(self, variables: Vars | None = None) -> Manifest:
        merged = self._merged(variables)
        wanted = _dates(merged)
        if not self._parsed:
            saved = parses.restore(self._cache(merged), self._folder)
            if saved and (saved.dates == wanted or "*" not in saved.readers):
                try:
                    self._parse({**merged, **saved.dates}, saved.readers)
                except DqcError:
                    if saved.dates == wanted:
                        raise
        if not (self._parsed and self.count_alike([wanted])):
            parses.discard(self._folder)
            self._parse(merged, [])
        assert self._parsed
        return self._parsed[0]

    def count_alike(self, others: Sequence[Vars]) -> int:
        """For how many of these dates, from the first on, the last parse holds."""
        assert self._parsed
        parse, others = self._parsed[1], [_dates(self._merged(each)) for each in others]
        if not parse.readers or self._alike.issuperset(map(digest, others)):
            return len(others)
        request = {"do": "count_alike", "readers": parse.readers, "others": [parse.dates, *others]}
        count = int(self._running().ask("parse", request).answer["count"]) - 1
        self._alike.update(map(digest, others[:count]))
        return count

    def parse_copy(self, root: Path) -> Manifest:
        """Another state of the project, of which nothing is kept."""
        copy, folder = (
            self.settings.but(project_dir=root, profiles_dir=self.settings.profile.folder),
            self._folder,
        )
        words = ["parse", *_options(copy, self._merged(None)), "--target-path", str(folder)]
        self._running().ask("parse", {"do": "parse", "words": words, "keep": False}).succeeded()
        self.forget()
        return read_manifest(folder / "manifest.json", copy.project)

    def selected(self, variables: Vars | None = None) -> set[str]:
        """The ids of the nodes that the options select."""
        manifest, settings = self.parse(variables), self.settings
        if self._selected is None and not self.narrows:
            self._selected = {
                key for key, node in manifest.nodes.items() if node["config"].get("enabled", True)
            }
        if self._selected is None:
            arguments = [
                *settings.options.words(*SELECTION),
                "--output",
                "json",
                "--output-keys",
                "unique_id",
            ]
            words = self._words("ls", [*arguments, "--log-level", "warn", "--no-write-json"], variables)
            reply = self._running().ask("ls", {"do": "ls", "words": words}).succeeded()
            typos = [word for word in reply.unmatched if not _BY_STATE.search(word)]
            if typos:
                raise DqcError(f"The selection `{typos[0]}` matches nothing in the project. Is it misspelt?")
            self.may_select_nothing = bool(reply.unmatched) or bool(
                _BY_STATE.search(" ".join(settings.options.select))
            )
            self._selected = set(reply.answer["ids"])
        return self._selected

    @property
    def narrows(self) -> bool:
        """Whether dbt may leave nodes out, as it can with no option that says so."""
        project = self.settings.project
        flags = map(project.environment.flag, NARROWING)
        return (
            bool(self.settings.options.selection) or any(flags) or (project.root / "selectors.yml").exists()
        )

    def invoke(
        self,
        command: str,
        arguments: Sequence[str] = (),
        variables: Vars | None = None,
        job: Vars = _NO_JOB,
        on_event: Callable[[Event], None] | None = None,
        *,
        in_target: bool = False,
    ) -> tuple[Reply, Vars | None]:
        """Also gives run_results.json, if dbt wrote it. `in_target` leaves the compiled SQL for the user."""
        path = self._folder / "run_results.json"
        path.unlink(missing_ok=True)
        words = self._words(command, arguments, variables, private=not in_target and command != "debug")
        request = {"do": "invoke", "words": words, "job": {**_NO_JOB, **job, "results": path}}
        reply = self._running().ask(command, request, on_event)
        return reply, read_artifact(path) if path.exists() else None

    def run_operation(self, macro: str, arguments: Vars, variables: Vars | None = None) -> list[str]:
        """The lines that a macro printed."""
        self.parse(variables)
        reply, _ = self.invoke("run-operation", [macro, "--args", _as_yaml(arguments)], variables)
        return reply.succeeded().printed

    def launch(self) -> Worker:
        """dbt takes a second to start, which the caller can use."""
        if self._worker:
            return self._worker
        settings = self._settings
        if not settings.project.file:
            raise DqcError(f"{settings.project.root} has no dbt_project.yml. Give --project-dir.")
        watch_secrets(settings)  # a connection has profiles of its own
        self._private = _new_folder(private.folder(settings.project.root) / "runs")
        self._stack.callback(shutil.rmtree, self._private, ignore_errors=True)
        first = settings.period.whens[0]  # dbt_project.yml itself may need a date
        variables = {**settings.options.vars, **(settings.period.as_vars(first) if first.bizdate else {})}
        words = ["parse", *_options(settings, variables), "--target-path", str(self._private)]
        self._worker = Worker(settings, words, self._stack)
        return self._worker

    def _running(self) -> Worker:
        worker = self.launch()
        if self._settings.told is not worker.environment:
            self._settings = replace(self._settings, told=worker.environment)
            watch_secrets(self._settings)  # a wrapper may have named others
        return worker

    @property
    def _folder(self) -> Path:
        """A target path of its own, so that no other run's artifacts are read."""
        self._running()
        return self._private

    def _parse(self, merged: Vars, known_readers: Sequence[str]) -> None:
        self.forget()
        self.parsed_at = utc_now()
        request = {"do": "parse", "words": self._words("parse", (), merged), "keep": True}
        reply = self._running().ask("parse", request).succeeded()
        # A partial parse renders only what has changed.
        parse = parses.Parse(_dates(merged), sorted({*known_readers, *reply.answer["readers"]}))
        parses.keep(self._cache(merged), self._folder, parse)
        self._parsed = read_manifest(self._folder / "manifest.json", self.settings.project, self.known), parse
        self._alike = {digest(parse.dates)}

    def _merged(self, variables: Vars | None) -> dict[str, Any]:
        return {**self._settings.options.vars, **(variables or {})}

    def _words(
        self, command: str, arguments: Sequence[str], variables: Vars | None, *, private: bool = True
    ) -> list[str]:
        words = [command, *arguments, *_options(self.settings, self._merged(variables))]
        return words + (["--target-path", str(self._folder)] if private else [])

    def _cache(self, merged: Vars) -> Path:
        options, names = self.settings.options, sorted(map(str, merged))
        kind = digest(executable(options.dbt), options.profile, self.settings.profile.target, names)
        return self.settings.project.root / private.FOLDER / f"parse-{kind}"


def settled(settings: Settings) -> Settings:
    """For a command that needs no dbt. dbt is asked only if its release decides the target or the date."""

    def facts(given: Settings) -> object:
        try:
            return given.profile.target, given.period.whens
        except DqcError as error:
            return str(error)

    old, project = replace(settings, told=Environment.of_old_dbt()), settings.project
    has_files = project.environment.variables is not os.environ or (project.root / "vars.yml").exists()
    if not (has_files and project.file) or facts(old) == facts(settings):
        return settings if project.file else old
    try:
        with Dbt(settings) as dbt:
            return dbt.settings
    except DqcError as error:
        raise DqcError(
            f"Only dbt knows whether .env or vars.yml counts here, and it could not be asked. {error}\n"
            "Or give --target, and the date in figures."
        ) from error


def _dates(variables: Vars) -> dict[str, Any]:
    """As JSON holds them."""
    return {name: v if isinstance(v, int) else str(v) for name, v in variables.items() if name in dates.VARS}


def _options(settings: Settings, variables: Vars) -> list[str]:
    options, root = settings.options, settings.project.root
    own = replace(settings, told=Environment.of_old_dbt())  # dbt reads .env itself
    # dbt starts in the project, so it finds by itself only the profiles there and at home.
    is_given = options.profiles_dir or own.project.environment.flag("PROFILES_DIR")
    given = {
        "--project-dir": root,
        "--profiles-dir": (is_given or own.profile.folder == Path.cwd() != root) and own.profile.folder,
        "--profile": options.profile,
        "--target": (
            settings if settings.told else own
        ).profile.named_target,  # dbt 1.7 does not read DBT_TARGET itself
        "--vars": variables and _as_yaml(variables),
    }
    return [str(word) for option in given.items() if option[1] for word in option]


def _as_yaml(value: Vars) -> str:
    import yaml

    return yaml.safe_dump(dict(value), default_flow_style=True, width=sys.maxsize).strip()


def _new_folder(runs: Path) -> Path:
    runs.mkdir(parents=True, exist_ok=True)
    for old in runs.iterdir():
        with suppress(OSError):
            if time.time() - old.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                shutil.rmtree(old)
    return Path(tempfile.mkdtemp(dir=runs))
