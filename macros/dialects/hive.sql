{# Hive 2.3 and later.
   - dbt-hive splits a statement at every `;`, and Hive substitutes ${...}, both even inside a literal.
   - dbt-hive's cursor has no fetchmany.
   - A SET must end in `;`: see before_scan.
   - Counts can come from stale statistics, and sum(bigint) wraps round silently.
   - A count(distinct) slows every other aggregate of its query, so on many rows it gets one of its own.
   - A cast of a decimal from 1e20 up, to text or to a double, is NULL. A bigint cannot be compared with a double.
   - Hive 2's optimizer cuts a timestamp literal to milliseconds. Up to Hive 3, it takes a nested value never to be NULL.
   - Hive 4's takes x <> x to be false, even of NaN. Hive 3 compares bigints by a subtraction, which can overflow.
   - A NULL in a partition column of text reads as a marker.
   - A timestamp is read by its fields, since a cast to a number would go by the server's time zone. #}

{% macro hive__dialect() %}
  {% set day = "cast(datediff(%s, '1970-01-01') as bigint) * 86400000000" %}
  {% set marker = '__HIVE_DEFAULT_PARTITION__' %}
  {% set unmarked = "case when %s = '" ~ marker ~ "' then null else cast(%s as string) end" %}
  {{ return({
    'quote': '`',
    'escapes': [("'", "\\'"), (';', '\\073'), ('${', '$\\173'), ('\n', '\\n'), ('\r', '\\r')],
    'semicolon': '\\073',
    'list_tables': 'show tables in `%(schema)s`',
    'types': [
      ['(array|map|struct|union).*', {'kind': 'other', 'text': none}],
      ['(string|(var)?char).* partition', {'kind': 'text', 'value': unmarked, 'null_marker': marker}],
      ['char\\b.*', {'kind': 'text', 'value': 'cast(%s as string)'}],
      ['timestamp', {'kind': 'timestamp', 'narrow': true}],
      ['bigint', {'kind': 'integer', 'addend': 'cast(%s as decimal(28, 0))', 'ordered': 'cast(%s as decimal(19, 0))'}],
      ['float', {'kind': 'float', 'single': 'cast(%s as float)'}]],
    'kinds': {
      'float': {'nan': "(-%s <> %s * -1 or %s > cast('Infinity' as double))", 'capacity': 1e308},
      'binary': {'text': 'lower(hex(%s))'},
      'date': {'micros': day},
      'timestamp': {'micros': '(' ~ day ~ ' + cast(hour(%s) * 3600 + minute(%s) * 60 + second(%s) as bigint) * 1000000'
                              ~ " + cast(rpad(substr(cast(%s as string), 21), 6, '0') as bigint))"}},
    'text': "concat('', %s)",
    'real': "cast(concat('', %s) as double)",
    'blank': 'cast(null as string)',
    'group': '$',
    'matches': '%(text)s rlike %(regex)s',
    'whole_regex': '\\A(?:%s)\\z',
    'distinct_of_several': 'count(distinct %(columns)s)',
    'distinct_shares_scan': false,
    'from_epoch': 'from_unixtime(%s)',
    'renames_columns': false,
    'fetches_some': false,
    'before_scan': 'set hive.compute.query.using.stats=false;',
    'pause': 'select 1',
    'publish_by': 'files',
    'describe_exactly': none,
    'nests_with': false,
    'aside_format': 'stored as orc',
    'to_partitions': ' cascade',
    'before_overwrite': ['hive.exec.dynamic.partition.mode=nonstrict;', 'hive.exec.max.dynamic.partitions=10000;',
                         'hive.exec.max.dynamic.partitions.pernode=10000;'],
    'history_types': {'key': 'string', 'text': 'string', 'number': 'double', 'time': 'timestamp'}
  }) }}
{% endmacro %}


{# After its headings, `describe` lists the partition columns again. #}
{% macro hive__table_columns(sql) %}
  {% set columns = {} %}
  {% for row in dqc.fetch('describe ' ~ sql) if row[0] and row[1] and row[1] | trim != 'data_type' %}
    {% set name, type = row[0] | trim, row[1] | trim | lower %}
    {% do columns.update({name: type ~ (' partition' if name in columns and modules.re.match('string|(var)?char', type) else '')}) %}
  {% endfor %}
  {{ return(columns.items() | list) }}
{% endmacro %}


{# A name may have its table's before it, and any text may come from a partition column. #}
{% macro hive__query_columns(sql) %}
  {% set columns = [] %}
  {% for column in dqc.cursor_description(sql) %}
    {% set type = {'string': 'string, perhaps of a partition', 'decimal': 'decimal(%s, %s)' % column[4:6], 'null': ''} %}
    {% do columns.append((column[0].rpartition('.')[2], type.get(column[1] | lower, column[1] | lower))) %}
  {% endfor %}
  {{ return(columns) }}
{% endmacro %}


{% macro hive__table_settings(table) %}
  {% set known, types = dqc.memo('hive'), (table.columns or {}).values() | join(' ') %}
  {% if not modules.re.search('array|map|struct|union', types) %}{{ return([]) }}{% endif %}
  {% do known.update({'release': dqc.fetch('select version()')[0][0].split('.')[0] | int}) if not known %}
  {{ return(['set hive.cbo.enable=false'] if known.release < 4 else []) }}
{% endmacro %}


{% macro hive__backslash_escapes() %}{{ return(true) }}{% endmacro %}


{# The largest figure in the plan. Without statistics, Hive works it out from the size of the files. #}
{% macro hive__estimated_rows(table, where) %}
  {% set plan = dqc.fetch('explain select * from ' ~ table.sql ~ ' where ' ~ where) | map('first') | join(' ') %}
  {{ return(modules.re.findall('(?:Num rows: |rows=)([0-9]+)', plan) | map('int') | max + 0) }}
{% endmacro %}


{# Hive 2 takes only plain literals in `values`, and mangles their escapes. #}
{% macro hive__constant_rows(names, rows) -%}
  select stack({{ rows | length }}, {{ dqc.tuples(rows, open='', close='', null='cast(null as string)') }}) as ({{ names | join(', ') }})
{%- endmacro %}


{# Partitioned by the last column, the day, so that a baseline reads only its own days. ORC keeps line breaks. #}
{% macro hive__create_history(relation, columns) %}
  {% do dqc.execute_write('create table if not exists ' ~ relation ~ ' (' ~ columns[:-1] | join(', ')
                  ~ ') partitioned by (' ~ columns[-1] ~ ') stored as orc') %}
{% endmacro %}


{% macro hive__append_history(relation, names, rows) %}
  {% set days = rows | map('last') | unique | list %}
  {% for setting in ['exec.dynamic.partition.mode=nonstrict', 'exec.max.dynamic.partitions.pernode=1000'] if days | length > 1 %}
    {% do dqc.try_sql('set hive.' ~ setting ~ ';') %}
  {% endfor %}
  {% do dqc.execute_write('insert into table ' ~ relation ~ ' partition (' ~ names[-1] ~ ('' if days | length > 1 else '=' ~ dqc.string(days[0]))
                  ~ ') select ' ~ (names if days | length > 1 else names[:-1]) | join(', ')
                  ~ ' from (' ~ dqc.hive__constant_rows(names, rows) ~ ') dqc_constants') %}
{% endmacro %}
