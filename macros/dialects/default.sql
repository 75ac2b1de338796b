{# What differs between engines, as data. An engine's file overrides only the entries that it must. #}

{% macro dialect() %}
  {% set dialect = dqc.memo('dialect') %}
  {% if not dialect %}{% do dialect.update(dict(dqc.standard_dialect(), **adapter.dispatch('dialect', 'dqc')())) %}{% endif %}
  {{ return(dialect) }}
{% endmacro %}


{% macro default__dialect() %}
  {% do dqc.fail('there is no dialect for ' ~ adapter.type() ~ '. dqc has them for DuckDB, MySQL 8, MariaDB, Hive, Spark and PostgreSQL.'
                 ~ ' To add one, see docs/engines.md.') %}
{% endmacro %}


{# The entries from `publish_by` to `before_overwrite` are for audited models:
   publish_by           `transaction`, or `files` where a partition is overwritten
   begin, lock, swap    statements that open a transaction, wait for other builds, and swap two tables at once
   describe_exactly     lists columns with types that `create table` takes; cast: gives a value such a type
   nests_with           a subquery may start with WITH; aside_format: how a build is stored
   retype, allow_null   what follows `alter table` to change a column; to_partitions: what ends `add columns`
   before_overwrite     settings that an overwrite of partitions needs #}
{% macro standard_dialect() %}
  {{ return({
    'quote': '"',
    'escapes': [("'", "''")],
    'semicolon': ';',

    'describe': 'describe %(table)s',
    'list_tables': 'select table_name from information_schema.tables where table_schema = %(name)s',
    'types': [],
    'kinds': {},
    'decimal_digits': 38,
    'exact_unknown': '%s',

    'text': 'cast(%s as varchar)',
    'blank': 'cast(null as varchar)',
    'real': 'cast(%s as double)',
    'timestamp': 'timestamp',
    'timestamp_type': 'timestamp',
    'integer': 'cast(%s as bigint)',
    'length': 'length(%s)',
    'trim': 'trim(%s)',
    'unicode': '%s',
    'group': '\\',
    'middles': none,
    'distinct_of_several': 'count(distinct case when %(present)s then (%(columns)s) end)',
    'distinct_shares_scan': true,
    'bit_set': none,
    'bit_word': none,
    'from_epoch': 'to_timestamp(%s)',
    'widest_scan': 1600,

    'renames_columns': true,
    'fetches_some': true,
    'before_scan': none,
    'after_write': none,
    'after_error': none,
    'pause': none,

    'publish_by': 'transaction',
    'begin': 'select 1',
    'describe_exactly': 'describe %(table)s',
    'nests_with': true,
    'aside_format': '',
    'cast': 'cast(%(value)s as %(type)s)',
    'retype': 'alter column %(name)s type %(type)s using cast(%(name)s as %(type)s)',
    'allow_null': none,
    'lock': none,
    'swap': none,
    'has_grants': true,
    'to_partitions': '',
    'before_overwrite': [],

    'history_types': {'key': 'varchar', 'text': 'varchar', 'number': 'double', 'time': 'timestamp'}
  }) }}
{% endmacro %}


{# [(name, type)] of a table. MySQL's driver hands a type back as bytes. #}
{% macro default__table_columns(sql) %}
  {% set columns = [] %}
  {% for row in dqc.fetch(dqc.dialect().describe % {'table': sql, 'name': dqc.string(sql)}) %}
    {% do columns.append((row[0], modules.re.sub('^b[\'"]|[\'"]$', '', row[1] | string) | lower)) %}
  {% endfor %}
  {{ return(columns) }}
{% endmacro %}


{# The same of a query that returns no rows. #}
{% macro default__query_columns(sql) %}{{ return(dqc.default__table_columns(sql)) }}{% endmacro %}


{# The statements that a scan of this table needs first. #}
{% macro default__table_settings(table) %}{{ return([]) }}{% endmacro %}


{# Whether a backslash in a string literal starts an escape. #}
{% macro default__backslash_escapes() %}{{ return(false) }}{% endmacro %}


{# {bytes, whole}: `whole` says that the figure is the table's, not the partition's. #}
{% macro default__stored_size(table, scope) %}
  {% do dqc.fail(adapter.type() ~ ' does not know how many bytes a table takes. Use row_count instead.') %}
{% endmacro %}


{# Asked only of an engine whose distinct counts do not share the scan. None: it cannot say. #}
{% macro default__estimated_rows(table, where) %}{{ return(none) }}{% endmacro %}


{# Asked only of an engine that publishes by files: see hive_storage.sql. #}
{% macro default__storage(relation) %}{{ return(dqc.hive__storage(relation)) }}{% endmacro %}
{% macro default__create_empty() %}{{ return(dqc.hive__create_empty(*varargs)) }}{% endmacro %}


{# A select of constant rows of text. #}
{% macro default__constant_rows(names, rows) -%}
  select * from (values {{ dqc.tuples(rows) }}) dqc_constants ({{ names | join(', ') }})
{%- endmacro %}


{% macro default__create_history(relation, columns) %}
  {% do dqc.execute_write('create table if not exists ' ~ relation ~ ' (' ~ columns | join(', ') ~ ')') %}
{% endmacro %}


{% macro default__append_history(relation, names, rows) %}
  {% do dqc.execute_write('insert into ' ~ relation ~ ' (' ~ names | join(', ') ~ ') values ' ~ dqc.tuples(rows)) %}
{% endmacro %}


{% macro tuples(rows, open='(', close=')', between=',\n', null='null') %}
  {% set lines = [] %}
  {% for row in rows %}
    {# Escaped a row at a time: a macro call for each cell would cost more than the insert. #}
    {% set cells = [] %}
    {% for cell in row %}{% do cells.append('\x02' if cell is none else cell | string | replace('\x01', ' ') | replace('\x02', ' ')) %}{% endfor %}
    {% set line = dqc.string(cells | join('\x01')) %}
    {% do lines.append(open ~ line.replace('\x01', "', '").replace("'\x02'", null) ~ close) %}
  {% endfor %}
  {{ return(lines | join(between)) }}
{% endmacro %}
