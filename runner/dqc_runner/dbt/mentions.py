"""What a project's files may do, told by their text alone. A doubt costs speed, and never a verdict."""

from __future__ import annotations

import re
from collections.abc import Iterator
from os import walk
from pathlib import Path

from dqc_runner import yaml_files
from dqc_runner.dbt.manifest import PACKAGE
from dqc_runner.dbt.settings import Settings, dbt_env
from dqc_runner.errors import DqcError

_FOLDERS = ("model", "macro", "test", "seed", "snapshot", "analysis", "function")
_ENDINGS = (".sql", ".yml", ".yaml", ".py", ".j2", ".jinja", ".jinja2")
_HOOKS = rb"on-run-(start|end)|materialization\s+test"
_TEST_CONFIGS = rb"(store_failures\w*|sql_header)\W*:"
_DATES = rb"(?<!\$)(?<!\$\{)(?<!system\.)(bizdate|cyctime)|dqc\s*\.\s*(time|partition_filter)"
_RULES = rb"dqc\.\w"  # another package's rules see vars and macros of its own, which an operation does not


def reads_the_date(settings: Settings) -> bool:
    """Whether anything but the package may read the date, and so change how the project parses."""
    return _mentions(settings, _DATES, _DATES)


def needs_dbt_test(settings: Settings) -> bool:
    """Whether `dbt test` may do something for the project's rules that an operation would not."""
    in_project, in_packages = _HOOKS + b"|" + _TEST_CONFIGS, _HOOKS + b"|" + _RULES
    return bool(dbt_env("DEFER")) or _mentions(settings, in_project, in_packages)


def _mentions(settings: Settings, in_project: bytes, in_packages: bytes) -> bool:
    """Whether a pattern is in any file that dbt reads. What cannot be read counts as a mention."""
    others = [folder for folder in settings.packages_path.glob("*") if folder.name != PACKAGE]
    try:
        return (
            not (settings.packages_path / PACKAGE).is_dir()
            or bool(re.search(in_project, repr((settings.output, list(settings.vars.values()))).encode()))
            or any(re.search(in_project, file.read_bytes()) for file in _files(settings.root))
            or any(re.search(in_packages, file.read_bytes()) for root in others for file in _files(root))
        )
    except (DqcError, OSError):
        return True


def _files(root: Path) -> Iterator[Path]:
    project = root / "dbt_project.yml"
    if not project.is_file():
        return
    yield from filter(Path.is_file, (project, root / "selectors.yml"))
    declared = yaml_files.read_mapping(project)
    for kind in _FOLDERS:
        for folder in declared.get(f"{kind}-paths") or ["analyses" if kind == "analysis" else f"{kind}s"]:
            if "{" in str(folder):
                raise DqcError(f"{kind}-paths holds Jinja")
            for parent, _, names in walk(root / str(folder), followlinks=True):  # as dbt does
                files = (Path(parent, name) for name in names if name.endswith(_ENDINGS))
                yield from filter(Path.is_file, files)
