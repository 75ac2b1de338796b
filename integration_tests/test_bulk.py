"""add, import and export, through the commands that users type."""

import json
import os

import pytest
import yaml
from openpyxl import load_workbook

from dqc_runner.bulk.files import Change
from dqc_runner.bulk.preview import preview
from dqc_runner.settings import Options, Settings
from harness import ROOT, Project, Target

pytestmark = pytest.mark.targets("duckdb-1.11")

COLUMNS = {"dt": "string", "id": "int", "user_id": "int", "kind": "string", "amount": "double"}
COLUMNS |= {"made": "timestamp", "seen": "timestamp"}
EVERY_TEMPLATE = """
version: 2
sources:
  - name: raw
    schema: "{{ target.schema }}"
    tables:
      - name: orders
        tests:
          - dqc.table_not_empty
          - dqc.row_count: {expect: "> 0", strength: weak}
          - dqc.row_count: {alert_if: "> 1000000", name: flood, description: "=not a formula, 金额"}
          - dqc.table_size: {expect: "> 1", partition: none, config: {tags: [big], severity: warn}}
          - dqc.primary_key: {columns: [id, kind]}
          - dqc.expression: {sql: "-amount <= 0", filter: "kind = 'a;b'", where: "id > 0"}
          - dqc.group_row_count: {arguments: {columns: [kind], expect: "[1,100]"}}
          - dqc.custom_sql:
              expect: "= 0"
              sql: |
                select count(*) from ${table} join {{ ref('orders') }} using (id)
                where "kind" = 'x'
          - dqc.fluctuation: {metric: row_count, baseline: [1d, 7d], orange: 10%, red: 50%}
          - dqc.anomaly: {metric: row_count, window: 14, allow_empty: true}
          - dqc.schema: {types: {id: int, amount: "decimal(9, 2)"}}
        columns:
          - name: id
            tests:
              - dqc.accuracy: {label: user_id, expect: "> 0.9"}
              - dqc.precision: {label: user_id, positive: 0, expect: "> 0.9"}
              - dqc.recall: {label: user_id, expect: "> 0.9"}
              - dqc.f1: {label: user_id, expect: "> 0.9"}
              - dqc.mean_absolute_error: {label: amount, expect: "< 1"}
              - dqc.fairness: {by: kind, measure: equal_opportunity, label: user_id, expect: "< 0.1"}
              - dqc.null_count: {expect: "<= 5%"}
              - {test_name: dqc.duplicate_count, name: one_id}
              - dqc.distinct_count: {expect: "> 1"}
              - dqc.relationship: {to: "ref('orders')", field: id}
          - name: kind
            tests:
              - dqc.blank_count
              - dqc.allowed_values: {values: ["O'Hara", 'a\\b', "no", "010", 男, null]}
              - dqc.length_range: {min: 0, max: 9}
              - dqc.pattern: {regex: '[a-z]{1,3}\\d+'}
              - dqc.distribution_drift: {baseline: 7d}
          - name: amount
            tests:
              - dqc.min: {expect: ">= -0.5"}
              - dqc.max: {expect: "< 1000"}
              - dqc.avg: {expect: between 1 and 2}
              - dqc.sum: {expect: "!= 0", dimension: completeness}
              - dqc.median: {expect: "> 0", orange_if: "< 2"}
              - dqc.stddev: {expect: "< 9"}
          - name: made
            tests:
              - dqc.value_range: {min: 2024-05-01}
              - dqc.freshness: {red: 2h}
              - dqc.delay: {arrival: seen, red: 5min}
models:
  - name: orders
    tests: [dqc.row_count]
"""


@pytest.fixture
def shop(project, warehouse):
    for name in ("orders", "refunds"):
        warehouse.create_table(name, COLUMNS, [])
    project.sources("orders", "refunds")
    return project


def yaml_files(project):
    return {path.name: path.read_bytes() for path in (project.path / "models").rglob("*.yml")}


def parsed_rules(project, *options):
    project.dbt("parse", *options).expect()
    rules = []
    for node in project.manifest["nodes"].values():
        if spec := node["config"]["meta"].get("dqc_rule"):
            config = {name: node["config"][name] for name in ("severity", "where")}
            tags = [tag for tag in node["tags"] if not tag.startswith("dqc")]
            rules.append([json.loads(spec), config, tags, node["description"], node["depends_on"]["nodes"]])
    return sorted(rules, key=lambda rule: json.dumps(rule, sort_keys=True))


def test_export_then_import_gives_the_same_rules_for_every_template(shop):
    shop.write("models/orders.sql", "select 1 as id")
    shop.write("models/sources.yml", EVERY_TEMPLATE)
    before = parsed_rules(shop)
    templates = {path.stem for path in (ROOT / "tests/generic").glob("*.sql")}
    assert {rule[0]["template"] for rule in before} == templates
    shop.dqc("export", "rules.xlsx").expect()
    menus = load_workbook(shop.path / "rules.xlsx")["Lists"]
    assert {cell.value for cell in menus["C"]} == templates

    shop.sources("orders")
    assert f"Added {len(before)} rules" in shop.dqc("import", "rules.xlsx").expect().stdout
    assert parsed_rules(shop, "--warn-error", "--no-partial-parse") == before

    written = yaml_files(shop)
    assert "Nothing to change" in shop.dqc("import", "rules.xlsx").expect().stdout
    assert yaml_files(shop) == written


def test_every_wrong_row_is_reported_in_one_go_and_nothing_changes(shop):
    shop.write(
        "rules.csv",
        """\
        table,column,template,expect,arguments
        orders,amount,null_count,,
        ordrs,,row_count,,
        orders,amuont,sum,> 0,
        orders,id,nul_count,,
        orders,amount,sum,>> 1,

        refunds,kind,pattern,,formt: email
        refunds,id,relationship,,"{to: ref('nowhere'), field: id}"
        refunds,,expression,,sql: a = '{%'
        refunds,amount,sum,> 1,
        """,
    )
    before = yaml_files(shop)
    faults = shop.dqc("import", "rules.csv", "--jinja").expect(2).stderr.splitlines()[1:]
    expected = {3: "Did you mean orders?", 4: "Did you mean amount?", 5: "Did you mean null_count?"}
    expected |= {6: ">> 1", 8: "Did you mean format?", 9: "nowhere", 10: "Jinja"}
    assert [line.split(":")[0].strip() for line in faults] == [f"row {number}" for number in expected]
    for line, words in zip(faults, expected.values(), strict=True):
        assert words in line
    assert yaml_files(shop) == before


def test_a_sheets_jinja_stays_text_unless_it_is_asked_for_or_the_projects_own(project, warehouse):
    call = "env_var('HIDDEN')"
    text = "{{ " + call + " }}"
    warehouse.create_table("orders", {"kind": "string"}, [(text,), (call,)])
    own = {"dqc.row_count": {"expect": "> {{ env_var('LEAST', '0') }}"}}
    project.sources({"name": "orders", "tests": [own]})
    project.env |= {"HIDDEN": "s3cret"}
    project.write(
        "rules.csv",
        f"""\
        table,column,template,expect,description,values,sql,where
        orders,,row_count,"> {{{{ env_var('LEAST', '0') }}}}",,,
        orders,kind,allowed_values,,{text},"[""{text}"", ""{call}""]",
        orders,,expression,,,,length('{{{{ 1 }}}}') = 7,length('{{{{ 2 }}}}') = 7
        """,
    )
    run = project.dqc("import", "rules.csv").expect()
    assert "Added 2 rules" in run.stdout and "kept as text in row 3, row 4." in run.stderr
    assert project.dbt("test").expect().output.count(" PASS dqc_") == 3
    assert "s3cret" not in json.dumps(project.manifest)


def test_add_to_matching_columns_shows_a_diff_on_a_dry_run(shop, warehouse):
    more = [f"part_{number}" for number in range(10)]  # enough for the engine's catalogue to be asked
    for name in more:
        warehouse.create_table(name, {"id": "int"}, [])
    shop.sources("orders", "refunds", *more)
    before = yaml_files(shop)
    command = ["add", "null_count", "--select", "source:raw", "--columns", "*_ID", "--expect", "<= 1%"]
    shown = shop.dqc(*command, "--dry-run").expect().stdout
    assert shown.count("+    - name: user_id") == 2
    assert "Would add 2 rules in models/sources.yml" in shown
    assert yaml_files(shop) == before


@pytest.mark.parametrize(
    "target_line",
    ["duckdb-1.7", pytest.param("duckdb-1.12", marks=pytest.mark.slow)],
)
def test_add_from_a_sheet_writes_the_form_that_this_dbt_takes(target_line, new_warehouse, tmp_path):
    with new_warehouse(Target(*target_line.split("-"))) as warehouse:
        project = Project(tmp_path / "shop", warehouse)
        project.write("models/orders.sql", "select 1 as id")
        project.write("tables.csv", f"数据源,数据库,表名\nhive_emr,{warehouse.schema},ORDERS\n")
        project.dqc("add", "row_count", "--from", "tables.csv", "--alert-if", "小于:1").expect()
        rule = {"alert_if": "< 1"}
        entry = {"tests": [{"dqc.row_count": rule}]}
        if target_line != "duckdb-1.7":
            entry = {"data_tests": [{"dqc.row_count": {"arguments": rule}}]}
        written = yaml.safe_load(yaml_files(project)["schema.yml"])
        assert written == {"version": 2, "models": [{"name": "orders", **entry}]}
        project.dbt("--warn-error", "parse").expect()


def add_is_judged(project):
    """A right rule is written and a wrong one refused, so dbt saw both the project and the change."""
    project.dqc("add", "table_not_empty", "--select", "orders").expect()
    refused = project.dqc("add", "row_count", "--select", "orders", "--expect", ">> 1").expect(2)
    assert ">> 1" in refused.stderr
    assert [rule[0]["template"] for rule in parsed_rules(project)] == ["table_not_empty"]


@pytest.mark.targets("duckdb-1.7", "duckdb-1.11", "duckdb-1.12")
def test_add_in_a_project_of_nested_folders_and_links(project):
    project.configure(
        **{
            "model-paths": ["models", "../common/models", "models/linked"],
            "seed-paths": ["models/data"],
            "macro-paths": ["code/lib", "{{ env_var('MORE', '../more') }}"],
            "docs-paths": ["."],
        }
    )
    snapshot = "{{ config(target_schema='x', unique_key='id', strategy='check', check_cols='all') }} select 1"
    reads = ("stg_orders", "rates", "history", "shared", "linked", "packaged")
    described = {"name": "stg_orders", "description": "{{ doc('staged') }}", "tests": ["own"]}
    for name, content in {
        "../elsewhere/marts/orders.sql": "".join(f"{{{{ ref('{name}') }}}}" for name in reads),
        "../elsewhere/deep/linked.sql": "select 1",
        "../common/models/deep/shared.sql": "select 1",
        "../more/deep/two.sql": "{% macro two() %}{{ return('view') }}{% endmacro %}",
        "../library/dbt_project.yml": {"name": "library", "version": "1.0.0"},
        "../library/models/deep/packaged.sql": "select 1",
        "../unread/orders.sql": "{{ ref('nowhere') }}",
        "packages.yml": {"packages": [{"local": str(ROOT)}, {"local": "../library"}]},
        "models/staging/deep/stg_orders.sql": "{{ config(alias=one(), materialized=two()) }} select 1",
        "models/staging/schema.yml": {"version": 2, "models": [described]},
        "models/data/deep/rates.csv": "id\n1\n",
        "code/lib/deep/one.sql": "{% macro one() %}{{ return('one') }}{% endmacro %}",
        "models/drafts/broken.sql": "{{ ref('nowhere') }}",
        "snapshots/deep/history.sql": f"{{% snapshot history %}}{snapshot}{{% endsnapshot %}}",
        "tests/generic/deep/own.sql": "{% test own(model) %}select 1{% endtest %}",
        "notes/deep/staged.md": "{% docs staged %}Staged.{% enddocs %}",
        ".dbtignore": "drafts/\n",
    }.items():
        project.write(name, content)
    (project.path / "dbt_packages/library").symlink_to("../../library")
    (project.path / "models/linked").symlink_to("../../elsewhere")
    (project.path / "models/unread").symlink_to("../../unread")  # not in model-paths, so dbt skips it

    add_is_judged(project)

    assert (project.path / "../elsewhere/marts/schema.yml").is_file()


@pytest.mark.parametrize("layout", ["usual", "linked", "outside", "absolute"])
def test_add_wherever_the_models_lie(project, tmp_path, layout):
    folder = project.path / "models" if layout == "usual" else tmp_path / "sql"
    project.write(folder / "staging/stg_orders.sql", "select 1 as id")
    project.write(folder / "orders.sql", "select * from {{ ref('stg_orders') }}")
    if layout == "linked":
        (project.path / "models").symlink_to("../sql")
        described = project.write("../described.yml", {"version": 2, "models": [{"name": "orders"}]})
        (folder / "schema.yml").symlink_to(described)
    elif layout != "usual":
        project.configure(**{"model-paths": ["../sql" if layout == "outside" else str(folder)]})

    add_is_judged(project)


@pytest.mark.targets("duckdb-1.12")
def test_add_with_paths_from_env_and_vars_files(project):
    project.configure(**{"model-paths": ["{{ env_var('SQL_FOLDER') }}", "{{ var('more') }}"]})
    project.write("../.env", "SQL_FOLDER=sql\n")
    project.write("vars.yml", {"vars": {"more": "../more"}})
    project.write("../more/deep/base.sql", "select 1 as id")
    project.write("sql/staging/stg_orders.sql", "select * from {{ ref('base') }}")
    project.write("sql/marts/orders.sql", "select * from {{ ref('stg_orders') }}")

    add_is_judged(project)


@pytest.mark.targets("duckdb-1.12")
def test_add_with_an_env_file_above_the_project(project):
    project.write("../.env", "ALIAS=sales\n")
    project.write("models/orders.sql", "{{ config(alias=env_var('ALIAS')) }} select 1 as id")

    project.dqc("add", "table_not_empty", "--select", "orders").expect()


def test_the_preview_does_not_grow_with_folders_that_dbt_does_not_search(project, tmp_path):
    project.configure(**{"model-paths": ["src/models"]})
    project.write("src/models/staging/stg_orders.sql", "select 1 as id")
    project.write("src/models/orders.sql", "select * from {{ ref('stg_orders') }}")
    for folder in (".venv", ".git", "target", "logs", "src/node_modules", "../neighbour"):
        project.write(f"{folder}/deep/unrelated.txt", "")
    real = Settings(Options(project.path)).project

    with preview(real, [Change(real.root / "src/models/schema.yml", "", None, b"")]) as copy:
        seen = str(list(os.walk(copy.parent)))

    assert "stg_orders.sql" in seen and "deep" not in seen
