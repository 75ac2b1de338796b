"""A random project whose data can be read by plain SQL, and what that data says of its rules."""

from dataclasses import dataclass

DAYS = ("20240501", "20240502")
HOURS = tuple(f"{hour:02}" for hour in range(24))
HOURLY = "dt=$[yyyymmdd-1/24]/hh=$[hh24-1/24]"
THAT_DAY = "where dt = '{{ var('bizdate') }}'"
THAT_HOUR = f"where {{{{ dqc.partition_filter('{HOURLY}') }}}}"
KINDS = {  # config, and the end of the SQL
    "view": ("materialized='view'", ""),
    "ephemeral": ("materialized='ephemeral'", ""),
    "table": ("materialized='table'", ""),
    "one day": ("materialized='table'", THAT_DAY),
    "daily": ("materialized='incremental', unique_key='dt'", THAT_DAY),
    "hourly": ("materialized='incremental', unique_key=['dt', 'hh']", THAT_HOUR),
    "audited": ("materialized='dqc_audited'", THAT_DAY),
    "audited hourly": ("materialized='dqc_audited'", ""),
}
RULES = {
    "nulls": ("dqc.null_count", {"column_name": "v"}),
    "not_null": ("not_null", {"column_name": "v"}),
    "literal": ("dqc.value_range", {"column_name": "v"}),
    "var": ("dqc.value_range", {"column_name": "v", "max": "{{ var('most') }}"}),
    "macro": ("dqc.row_count", {"filter": "{{ too_big() }}", "expect": "= 0"}),
}
JOINS = {
    "parent": ("dqc.relationship", {"column_name": "k", "field": "k", "to_partition": "none"}),
    "parents": ("relationships", {"column_name": "k", "field": "k"}),
}
WHOLE_TABLE = ("not_null", "parents")


@dataclass(frozen=True)
class Moment:
    """What a command is run for: a business date, or the scheduled time of an hourly job."""

    day: str
    cyctime: str | None = None
    hour: tuple | None = None  # (dt, hh), the one before `cyctime`

    @property
    def words(self):
        return ("--cyctime", self.cyctime) if self.cyctime else ("--bizdate", self.day)


MOMENTS = (
    *map(Moment, DAYS),
    Moment("20240501", "20240502040000", ("20240502", "03")),
    Moment("20240501", "20240502000000", ("20240501", "23")),
)


@dataclass(frozen=True)
class Rule:
    table: str
    kind: str
    other: str | None = None  # the table that has the keys

    @property
    def name(self):
        return f"{self.table}_{self.kind}"


class Shop:
    """Two sources and six models, each the union of its parents. A row is (dt, hh, v, k)."""

    def __init__(self, random, project):
        self.random, self.project, self.sql = random, project, project.warehouse.execute
        self.sources = ["a", "b"]
        self.parents, self.kinds = {name: [] for name in self.sources}, {}
        for name in (f"m{number}" for number in range(6)):
            self.parents[name] = random.sample(list(self.parents)[-3:], random.choice([1, 1, 2]))
            self.kinds[name] = random.choice(list(KINDS)) if name != "m5" else "table"
        self.kinds[f"m{random.randrange(4)}"] = random.choice(["audited", "audited hourly"])
        self.audited = [name for name, kind in self.kinds.items() if "audited" in kind]
        tables = list(self.parents)[:-1]
        self.hourly = {
            name for name in tables if "hourly" in self.kinds.get(name, "") or random.random() < 0.25
        }
        self.hourly -= {name for name, kind in self.kinds.items() if KINDS[kind][1] == THAT_DAY}
        self.rules = random.sample([Rule(table, kind) for table in tables for kind in RULES], 3)
        own = Rule(random.choice(self.audited), random.choice([*RULES]))
        self.rules += [own] if own not in self.rules else []
        # A parent that keeps one day would break its rule for good.
        whole = [name for name in tables if "one day" not in map(self.kinds.get, {name, *self.above(name)})]
        pairs = [(t, p) for t in tables for p in whole if t != p and self.origins(t) <= self.origins(p)]
        joins = [Rule(table, random.choice([*JOINS]), other) for table, other in pairs]
        # A key gets lost only where the two tables are stored apart.
        telling = [
            rule
            for rule in joins
            if self.shown_by(rule.table, rule.other) == {rule.table, rule.other} - {*self.sources}
            and any(self.guards(rule, model) for model in self.kinds)
        ]
        self.rules += random.sample(telling or joins, 1 if joins else 0)
        self.limits = dict.fromkeys(("literal", "var", "macro"), 100)

        self.sql("create table built (name varchar)")
        for source in self.sources:
            rows = [(day, hour, 3, source + day + hour) for day in DAYS for hour in HOURS]
            columns = {"dt": "string", "hh": "string", "v": "int", "k": "string"}
            project.warehouse.create_table(source, columns, rows)
        for name, kind in self.kinds.items():
            config, ending = KINDS[kind]
            note = f"insert into {{{{ target.schema }}}}.built values ('{name}')"
            union = " union all ".join(f"from {{{{ {self.reference(p)} }}}}" for p in self.parents[name])
            text = f'{{{{ config({config}, post_hook="{note}") }}}} select * from ({union}) {ending}'
            project.write(f"models/{name}.sql", text)
        self.write_rules()

    def __repr__(self):
        return "\n".join(map(str, [self.parents, self.kinds, sorted(self.hourly), *self.rules]))

    def reference(self, name):
        return f"source('raw', '{name}')" if name in self.sources else f"ref('{name}')"

    def write_rules(self):
        tables = {name: {"name": name, "tests": []} for name in self.parents}
        for name in self.hourly:
            tables[name]["config"] = {"meta": {"dqc": {"partition": HOURLY}}}
        for rule in self.random.sample(self.rules, len(self.rules)):
            template, arguments = (RULES | JOINS)[rule.kind]
            arguments = arguments | ({"max": self.limits["literal"]} if rule.kind == "literal" else {})
            arguments |= {"to": self.reference(rule.other)} if rule.other else {}
            tables[rule.table]["tests"].append({template: {"name": rule.name, "arguments": arguments}})
        self.project.sources(*map(tables.get, self.sources))
        self.project.write("models/schema.yml", {"version": 2, "models": [*map(tables.get, self.kinds)]})
        self.project.configure(vars={"dqc_partition": "dt=$[yyyymmdd-1]", "most": self.limits["var"]})
        macro = f"{{% macro too_big() %}}v > {self.limits['macro']}{{% endmacro %}}"
        self.project.write("macros/too_big.sql", macro)

    def above(self, name):
        return {each for parent in self.parents[name] for each in (parent, *self.above(parent))}

    def origins(self, name):
        return {name, *self.above(name)} & {*self.sources}

    def shown_by(self, *names):
        views = [name for name in names if self.kinds.get(name) in ("view", "ephemeral")]
        return set(names).union(*(self.shown_by(*self.parents[name]) for name in views))

    def guards(self, rule, model):
        """A rule cannot hold back a table that it needs."""
        is_needed = rule.other and model in {rule.other, *self.above(rule.other)}
        return rule.table in self.above(model) and not is_needed

    def is_hourly(self, rule):
        return rule.table in self.hourly and rule.kind not in WHOLE_TABLE

    def partitions(self, rule, moment):
        """Each is (dt, hh), or (dt, None) for a day."""
        if not self.is_hourly(rule):
            return [(moment.day, None)]
        return [moment.hour] if moment.hour else [(moment.day, hour) for hour in HOURS]

    def rows(self):
        """Those of each table. One that has never been built has None."""
        rows, stored = {}, self.project.warehouse.tables()
        with self.project.warehouse.cursor() as cursor:
            for name, parents in self.parents.items():
                if self.kinds.get(name) == "ephemeral":
                    parts = [rows[parent] for parent in parents]
                    rows[name] = None if None in parts else [row for part in parts for row in part]
                elif name in stored:
                    rows[name] = cursor.execute(f"from {self.project.warehouse.relation(name)}").fetchall()
                else:
                    rows[name] = None
        return rows

    def as_if_published(self, name, moment):
        """The rows of each table, had this audited model replaced its partition with its parents' rows."""
        rows, hour = self.rows(), moment.hour if name in self.hourly else None

        def is_replaced(row):
            return row[:2] == hour if hour else row[0] == moment.day

        new = [row for parent in self.parents[name] for row in rows[parent] if is_replaced(row)]
        return rows | {name: [row for row in rows[name] or () if not is_replaced(row)] + new}

    def breaches(self, moment, rows=None):
        """Each (rule, partition) that the data breaks."""
        rows = rows or self.rows()
        return [
            (rule, partition)
            for rule in self.rules
            for partition in self.partitions(rule, moment)
            if self.is_broken(rule, partition, rows)
        ]

    def is_broken(self, rule, partition, rows):
        if rows[rule.table] is None or rows[rule.other or rule.table] is None:
            return True
        own = rows[rule.table]
        if rule.kind not in WHOLE_TABLE:
            own = [row for row in own if partition in ((row[0], None), row[:2])]
            if not own:
                return rule.kind != "macro"  # a row count goes by its own condition
        if rule.other:
            return not {k for *_, k in own} <= {k for *_, k in rows[rule.other]}
        values = [v for _, _, v, _ in own]
        return (
            any(v and v > self.limits[rule.kind] for v in values)
            if rule.kind in self.limits
            else None in values
        )
