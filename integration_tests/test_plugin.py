"""What the runner keeps between dbt's starts must change no result, and hold no secret."""

import pytest

from harness.shop import DAY, JSON, landed, rule

SECRET = "hunter2-of-the-warehouse"


@pytest.mark.targets("duckdb-1.11", "duckdb-1.7", "duckdb-1.12")
def test_kept_macros_follow_edits_and_outlive_damage(project, tmp_path):
    def check(floor, **env):
        project.write("macros/floor.sql", f"{{% macro floor() %}}id > {floor}{{% endmacro %}}")
        return project.dqc("check", *DAY, *JSON, env=env)

    landed(project, log=({1: [5]}, [rule("dqc.expression", sql="{{ floor() }}")]))
    project.profile(settings={"temp_directory": f"{{{{ '{tmp_path}/{SECRET}' }}}}"})
    project.env["TMPDIR"] = tmp_path

    assert [check(1).code, check(9).code] == [0, 1]
    kept = list(tmp_path.glob("_jinja2-cache-*/dqc-*"))
    assert kept and not any(SECRET.encode() in file.read_bytes() for file in kept)

    for number, file in enumerate(kept):
        file.write_bytes(file.read_bytes()[: number % 120])
    assert check(1).expect(0).json == check(1, DQC_NO_PLUGIN=1).json


@pytest.mark.targets("duckdb-1.11", "duckdb-1.7")
def test_dbt_still_closes_a_duckdb_file_whole(project):
    landed(project, log=({1: [5]}, ["dqc.row_count"]))
    project.dqc("run", *DAY).expect(0)
    assert [file.name for file in project.warehouse.path.parent.glob("*.wal")] == []
