"""Which project, profile, target and dates a command is about, found without starting dbt."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from dqc_runner import dates, yaml_files
from dqc_runner.config import Config, load_config
from dqc_runner.errors import DqcError
from dqc_runner.model import When


def dbt_env(name: str) -> str | None:
    return os.environ.get(f"DBT_ENGINE_{name}") or os.environ.get(f"DBT_{name}") or None


@dataclass(frozen=True)
class Settings:
    """The options that commands share, as given. What follows from them is worked out on first use."""

    project_dir: Path | str | None = None
    profiles_dir: Path | str | None = None
    profile: str | None = None
    target: str | None = None
    vars: Mapping[str, Any] = field(default_factory=dict)
    select: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    selector: str | None = None
    threads: int | None = None
    full_refresh: bool = False
    dbt: str | None = None  # the executable
    env: Mapping[str, str] = field(default_factory=dict)  # added to dbt's environment
    cwd: Path | None = None  # where dbt starts, if not in the project: a profile's paths count from there
    config: Path | str | None = None  # dqc.yml
    bizdate: date | str | int | None = None
    cyctime: datetime | str | None = None

    @cached_property
    def root(self) -> Path:
        """The project's folder. As in dbt, a command may be typed in any folder below it."""
        if given := self.project_dir or dbt_env("PROJECT_DIR"):
            root = Path(given).expanduser().resolve()
            if not root.is_dir():
                raise DqcError(f"There is no folder {root}. Correct --project-dir.")
            return root
        here = Path.cwd()
        return next((path for path in (here, *here.parents) if (path / "dbt_project.yml").is_file()), here)

    @cached_property
    def project_file(self) -> Mapping[str, Any]:
        """dbt_project.yml, not rendered. Empty on a worker that has no project and only asks the gate."""
        path = self.root / "dbt_project.yml"
        return yaml_files.read_mapping(path) if path.is_file() else {}

    @cached_property
    def profiles_path(self) -> Path:
        if given := self.profiles_dir or dbt_env("PROFILES_DIR"):
            return Path(given).expanduser().resolve()
        nearby = (self.root, Path.cwd())
        return next((path for path in nearby if (path / "profiles.yml").is_file()), Path.home() / ".dbt")

    @cached_property
    def packages_path(self) -> Path:
        return self.root / str(
            self._from_project(self.project_file.get("packages-install-path", "dbt_packages"))
        )

    @cached_property
    def target_name(self) -> str:
        given = self.target or dbt_env("TARGET")
        return given or str(
            yaml_files.render(self._profile.get("target", "default"), "profiles.yml", self.vars)
        )

    @property
    def output(self) -> Mapping[str, Any]:
        """The target's entry in profiles.yml, not rendered. If there is none, dbt will say so."""
        outputs = self._profile.get("outputs")
        output = outputs.get(self.target_name) if isinstance(outputs, dict) else None
        return output if isinstance(output, dict) else {}

    @property
    def profile_name(self) -> str:
        name = self.profile or dbt_env("PROFILE") or self._from_project(self.project_file.get("profile"))
        if not name:
            raise DqcError(f"{self.root} has no dbt_project.yml with a profile. Give --project-dir.")
        return str(name)

    @cached_property
    def _profile(self) -> Mapping[str, Any]:
        path, name = self.profiles_path / "profiles.yml", self.profile_name
        if not path.is_file():
            raise DqcError(
                f"There is no {path}. Give --profiles-dir. For the ledger alone, --target will do."
            )
        profile = yaml_files.read_mapping(path).get(name)
        if not isinstance(profile, dict):
            raise DqcError(f"{path} has no profile named {name}. Add it, or correct --profiles-dir.")
        return profile

    def var(self, name: str) -> Any:
        """A var from --vars, else from dbt_project.yml."""
        if name in self.vars:
            return self.vars[name]
        declared = self.project_file.get("vars")
        if not isinstance(declared, dict):
            return None
        for scope in (declared.get(self.project_file.get("name")), declared.get("dqc"), declared):
            if isinstance(scope, dict) and name in scope:
                return self._from_project(scope[name])
        return None

    @property
    def timezone(self) -> str:
        return str(self.var("dqc_timezone") or "UTC")

    @cached_property
    def whens(self) -> list[When]:
        """From --bizdate and --cyctime, else from vars of those names."""
        given = (self.bizdate, self.cyctime)
        in_vars = (self.vars.get("bizdate"), self.vars.get("cyctime"))
        if given == in_vars == (None, None):
            with suppress(DqcError):  # Jinja that only dbt can render; `date_vars` refuses to go on with it
                given = (self.var("bizdate") or None, self.var("cyctime") or None)
        found = [dates.resolve(a, b, self.timezone) for a, b in (given, in_vars) if (a, b) != (None, None)]
        if len(found) == 2 and found[0] != found[1]:
            raise DqcError("--vars gives another date than --bizdate or --cyctime. Give the date once.")
        return found[0] if found else [When()]

    @property
    def when(self) -> When:
        if len(self.whens) > 1:
            raise DqcError("This command takes one --bizdate, not a range.")
        return self.whens[0]

    def date_vars(self, when: When) -> Mapping[str, Any]:
        """The vars that give dbt this date. One that came as a var keeps the spelling that models expect."""
        if when == When():
            try:
                self.var("bizdate"), self.var("cyctime")
            except DqcError:
                raise DqcError(
                    "dbt_project.yml computes its date, which dqc cannot. Give --bizdate."
                ) from None
        from_options = self.bizdate is not None or self.cyctime is not None
        given = self.vars.get if from_options or self.vars.keys() & {"bizdate", "cyctime"} else self.var
        return {
            name: value
            for name, value in dates.as_vars(when).items()
            if len(self.whens) > 1 or not str(given(name))[:1].isdigit()
        }

    @property
    def narrowed_by_environment(self) -> bool:
        """Whether dbt may leave nodes out though no option says so."""
        names = ("RESOURCE_TYPES", "EXCLUDE_RESOURCE_TYPES", "INDIRECT_SELECTION")
        return any(map(dbt_env, names)) or (self.root / "selectors.yml").exists()

    @property
    def selects(self) -> bool:
        return bool(self.select or self.exclude or self.selector) or self.narrowed_by_environment

    @property
    def uses_plugin(self) -> bool:
        return not os.environ.get("DQC_NO_PLUGIN")

    def load_config(self, *, validate: bool = True) -> Config:
        config = load_config(self.root, Path(self.config) if self.config else None, validate=validate)
        return replace(config, timezone=dates.time_zone(self.timezone))

    def words(self, *names: str) -> tuple[str, ...]:
        """The named options as they were given, to repeat in a command that is suggested."""
        found: list[str] = []
        for name in names:
            if value := getattr(self, name):
                found.append("--" + name.replace("_", "-"))
                found += value if isinstance(value, tuple) else [] if value is True else [str(value)]
        return tuple(found)

    def _from_project(self, value: Any) -> Any:
        return yaml_files.render(value, "dbt_project.yml", self.vars)
