"""Start dbt, each time with a target path of its own, so that an earlier run's artifacts are never read."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dqc_runner.dbt.child import child
from dqc_runner.dbt.manifest import Manifest, read_manifest
from dqc_runner.dbt.mentions import reads_the_date
from dqc_runner.dbt.settings import Settings, dbt_env
from dqc_runner.errors import DqcError

Event = Mapping[str, Any]  # one line of dbt's JSON log: `info` (name, level, msg) and `data`
Vars = Mapping[str, Any]

_PARSE_CACHE = "partial_parse.msgpack"
_PLUGIN = Path(__file__).with_name("plugin")
_DATE_VARS = {"bizdate": "DQC_VAR_BIZDATE", "cyctime": "DQC_VAR_CYCTIME"}
_ABANDONED_AFTER_SECONDS = 7 * 86400
# These change verdicts, what is built or what dbt writes. Set here, they also beat `flags:` in the project.
_FORCED = {"FAIL_FAST": "false", "WRITE_JSON": "true", "QUIET": "false", "PRINT": "true", "DEBUG": "false"}
_FORCED |= {"LOG_LEVEL": "info", "LOG_FORMAT": "json", "USE_COLORS": "false"}
_DROPPED = ("WARN_ERROR", "WARN_ERROR_OPTIONS", "EMPTY", "SAMPLE", "TARGET_PATH", "NO_PRINT")


@dataclass
class Invocation:
    """One finished dbt process."""

    command: str
    target_path: Path
    code: int = 0
    printed: list[str] = field(default_factory=list)  # from print(), log(info=true) and `dbt ls`
    errors: list[str] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)  # words of --select that matched nothing

    def refuse_typos(self) -> None:
        if self.unmatched:
            raise DqcError(
                f"The selection `{self.unmatched[0]}` matches nothing in the project. Is it misspelt?"
            )

    def failure(self) -> DqcError:
        if self.code < 0:
            return DqcError(f"dbt {self.command} was killed by signal {-self.code}. Run the command again.")
        cause = "\n".join(self.errors).strip() or f"it exited with {self.code} and gave no reason"
        return DqcError(f"dbt {self.command} failed: {cause}")


class Dbt:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.home = settings.root / ".dqc"

    @property
    def executable(self) -> str:
        """--dbt, else the dbt installed beside dqc, else the one on PATH."""
        given = self.settings.dbt
        beside = None if given else shutil.which("dbt", path=Path(sys.executable).parent)
        if found := beside or shutil.which(given or "dbt"):
            return str(Path(found).absolute())
        raise DqcError(f"Cannot find {given or 'dbt'}. Install dbt and an adapter, or name it with --dbt.")

    def parse(self, variables: Vars | None = None) -> Manifest:
        with self.invoke("parse", variables=variables) as done:
            return read_manifest(_succeeded(done).target_path / "manifest.json")

    def ls(self, variables: Vars | None = None) -> tuple[Manifest, set[str]]:
        """The manifest and the ids of the nodes that the settings select, for the price of one parse."""
        arguments = [*self.selection(), "--output", "json", "--output-keys", "unique_id"]
        with self.invoke("ls", arguments, variables) as done:
            manifest = read_manifest(_succeeded(done).target_path / "manifest.json")
        done.refuse_typos()
        listed = (line for line in done.printed if line.startswith('{"unique_id"'))
        return manifest, {json.loads(line)["unique_id"] for line in listed}

    def selected(self, variables: Vars | None = None) -> tuple[Manifest, set[str]]:
        """As `ls`, but by the cheaper `parse` where nothing narrows the selection."""
        if self.settings.selects:
            return self.ls(variables)
        manifest = self.parse(variables)
        return manifest, {key for key, node in manifest.nodes.items() if node["config"].get("enabled", True)}

    def run_operation(self, macro: str, arguments: Vars, variables: Vars | None = None) -> list[str]:
        """The lines that a macro printed."""
        with self.invoke("run-operation", [macro, "--args", as_yaml(arguments)], variables) as done:
            return _succeeded(done).printed

    def selection(self) -> tuple[str, ...]:
        return self.settings.words("select", "exclude", "selector")

    @contextmanager
    def invoke(
        self,
        command: str,
        arguments: Sequence[str] = (),
        variables: Vars | None = None,
        on_event: Callable[[Event, Invocation], None] | None = None,
    ) -> Iterator[Invocation]:
        """Run dbt to its end. `variables` go on top of --vars. The artifacts last as long as the block."""
        if not self.settings.project_file:
            raise DqcError(f"{self.settings.root} has no dbt_project.yml. Give --project-dir.")
        merged = {**self.settings.vars, **(variables or {})}
        env = _environment(self.settings)
        if (dates := [name for name in _DATE_VARS if merged.get(name)]) and not reads_the_date(self.settings):
            # Other vars would cost a full parse. dbt renders a var as it is read, so these stay the same.
            env |= {_DATE_VARS[name]: str(merged[name]) for name in dates}
            merged |= {name: f"{{{{ env_var('{_DATE_VARS[name]}') }}}}" for name in dates}
        line = [self.executable, command, *arguments, *self._options(command, merged)]
        done = Invocation(command, self._new_target_path())
        cache = self._parse_cache(merged)
        try:
            with suppress(FileNotFoundError):
                shutil.copyfile(cache, done.target_path / _PARSE_CACHE)
            if command != "debug":
                line += ["--target-path", str(done.target_path)]
            cwd = self.settings.cwd or self.settings.root
            with child(line, cwd, env) as process:
                _listen(process.stdout or (), done, on_event)
            done.code = process.returncode
            if done.code in (0, 1):  # a dbt that died may have left half a file
                with suppress(OSError):
                    (done.target_path / _PARSE_CACHE).replace(cache)
            yield done
        finally:
            shutil.rmtree(done.target_path, ignore_errors=True)

    def _options(self, command: str, variables: Vars) -> list[str]:
        settings = self.settings
        options = {
            "--project-dir": settings.root,
            "--profiles-dir": settings.profiles_path,
            "--profile": settings.profile,
            "--target": settings.target or dbt_env("TARGET"),  # dbt 1.7 does not read the variable itself
            "--vars": variables and as_yaml(variables),
            "--threads": command in ("build", "test", "run", "run-operation") and settings.threads,
        }
        return [str(word) for option in options.items() if option[1] for word in option]

    def _new_target_path(self) -> Path:
        runs = self.home / "runs"
        runs.mkdir(parents=True, exist_ok=True)
        for old in runs.iterdir():
            with suppress(OSError):
                if time.time() - old.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    shutil.rmtree(old)
        return Path(tempfile.mkdtemp(dir=runs))

    def _parse_cache(self, variables: Vars) -> Path:
        # Any change of vars costs a full parse, so calls that pass no date keep a cache of their own.
        kind = repr(
            (self.executable, self.settings.profile, self.settings.target, sorted(map(str, variables)))
        )
        return self.home / f"parse-{hashlib.sha256(kind.encode()).hexdigest()[:12]}.msgpack"


def _succeeded(done: Invocation) -> Invocation:
    if done.code:
        raise done.failure()
    return done


def as_yaml(value: Vars) -> str:
    import yaml

    return yaml.safe_dump(dict(value), default_flow_style=True, width=sys.maxsize).strip()


def _environment(settings: Settings) -> dict[str, str]:
    env = {**os.environ, **settings.env, "PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1"}
    if settings.uses_plugin:
        env["PYTHONPATH"] = os.pathsep.join(filter(None, (env.get("PYTHONPATH"), str(_PLUGIN))))
    # dbt's log file would otherwise follow the level and format that are forced on its console.
    level = settings.env.get("DBT_LOG_LEVEL_FILE") or dbt_env("LOG_LEVEL_FILE") or dbt_env("LOG_LEVEL")
    env["DBT_LOG_LEVEL_FILE"] = level or "debug"
    env["DBT_LOG_FORMAT_FILE"] = dbt_env("LOG_FORMAT_FILE") or dbt_env("LOG_FORMAT") or "debug"
    for name in (*_FORCED, *_DROPPED):
        env.pop(f"DBT_{name}", None)
        env.pop(f"DBT_ENGINE_{name}", None)
    if (settings.project_file.get("flags") or {}).get("warn_error"):
        env["DBT_WARN_ERROR"] = "false"  # only here: dbt refuses it, even as false, beside warn_error_options
    return env | {f"DBT_{name}": value for name, value in _FORCED.items()}


def _listen(lines: Any, done: Invocation, on_event: Callable[[Event, Invocation], None] | None) -> None:
    plain: deque[str] = deque(maxlen=3)  # a crash before logging starts ends with its cause
    for line in lines:
        event = _event(line)
        if event is None:
            done.printed.append(line.rstrip("\r\n"))
            plain.append(line.strip())
            continue
        name, message = event["info"].get("name"), str(event["info"].get("msg", ""))
        if name in ("PrintEvent", "ListCmdOut", "JinjaLogInfo"):
            done.printed += message.split("\n")
        elif name == "NoNodesForSelectionCriteria":
            done.unmatched.append(str(event.get("data", {}).get("spec_raw")))
        elif event["info"].get("level") == "error" and name != "MainStackTrace":
            done.errors.append(message.removeprefix("Encountered an error:").strip())
        if on_event:
            on_event(event, done)
    done.errors = done.errors[-5:] or list(plain)


def _event(line: str) -> Event | None:
    with suppress(ValueError):
        event = json.loads(line)
        if isinstance(event, dict) and isinstance(event.get("info"), dict):
            return event
    return None
