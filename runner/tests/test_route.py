"""Which projects `dqc check` may judge by an operation, and which of those need the date as a var."""

import pytest

from dqc_runner.dbt.mentions import reads_the_date
from dqc_runner.dbt.settings import Settings
from dqc_runner.flow.route import prefers_operation

PROJECT = "name: shop\nprofile: shop\n"
UTILS = {"dbt_packages/utils/dbt_project.yml": "name: utils\n"}


def project(root, files):
    usual = {
        "dbt_project.yml": PROJECT,
        "profiles.yml": "shop: {target: prod, outputs: {prod: {type: hive, threads: 4}}}",
        "dbt_packages/dqc/dbt_project.yml": "on-run-end: []",
    }
    for name, text in (usual | files).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return Settings(project_dir=root)


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"models/a.sql": "{{ config(sql_header='set a=b;') }} select '{{ var('bizdate') }}'"},
        {**UTILS, "dbt_packages/utils/macros/a.sql": "{% if should_store_failures() %}{% endif %}"},
        {**UTILS, "dbt_packages/utils/integration_tests/dbt_project.yml": "on-run-start: [select 1]"},
    ],
)
def test_a_usual_project_takes_the_operation(tmp_path, files):
    assert prefers_operation(project(tmp_path, files), None)


@pytest.mark.parametrize(
    "files",
    [
        {"dbt_project.yml": PROJECT + "on-run-start: [msck repair table log]"},
        {"dbt_project.yml": PROJECT + "tests: {+store_failures: true}"},
        {"dbt_project.yml": PROJECT + "model-paths: [\"{{ env_var('MODELS') }}\"]"},
        {"macros/a.sql": "{% materialization test, default %}{% endmaterialization %}"},
        {"dbt_packages/watcher/dbt_project.yml": "on-run-end: [select 1]"},
        {"dbt_packages/watcher/dbt_project.yml": "[not, a, project]"},
        {**UTILS, "dbt_packages/utils/models/schema.yml": "tests: [dqc.row_count]"},
    ],
)
def test_what_an_operation_would_leave_out_takes_dbt_test(tmp_path, files):
    assert not prefers_operation(project(tmp_path, files), None)


def test_threads_take_dbt_test_without_the_plugin(tmp_path, monkeypatch):
    monkeypatch.setenv("DQC_NO_PLUGIN", "1")
    assert not prefers_operation(project(tmp_path, {}), None)


def test_a_date_is_found_behind_a_linked_folder(tmp_path):
    files = {
        "models/a.yml": "partition: dt=${bizdate}",
        "elsewhere/b.yml": "where: dt = {{ var('bizdate', 1) }}",
    }
    settings = project(tmp_path, files)
    assert not reads_the_date(settings)
    (tmp_path / "models/linked").symlink_to(tmp_path / "elsewhere")
    assert reads_the_date(settings)
