{# PostgreSQL 13 and later. Text is compared under "C" and matched under the default collation, since a column's may ignore case.
   After a `commit` in SQL, its driver opens no transaction by itself, and dbt-postgres sends no `begin`. #}

{% macro postgres__dialect() %}
  {% set time = {'micros': 'case when isfinite(%s) then cast(extract(epoch from %s) * 1000000 as bigint) end',
                 'unreadable': 'not isfinite(%s)', 'endless': true} %}
  {{ return({
    'describe': dqc.postgres_base_types('select attnum, attname, atttypid, atttypmod from pg_attribute'
                                        ~ ' where attrelid = cast(%(name)s as regclass) and attnum > 0 and not attisdropped'),
    'types': [
      ['an array or a row', {'kind': 'json', 'text': 'cast(to_json(%s) as text)'}],
      ['real', {'kind': 'float', 'single': 'cast(%s as real)', 'exact': '%s', 'addend': 'cast(%s as double precision)'}],
      ['numeric', {'kind': 'decimal', 'text': 'cast(trim_scale(%s) as text)'}],
      ['inet', {'kind': 'other', 'text': 'abbrev(%s)'}],
      ['money', {'kind': 'decimal', 'value': 'cast(%s as numeric)'}],
      ['character([(].*)?|bpchar|"char"|name|citext|enum|uuid', {'kind': 'text', 'value': 'cast(%s as text)'}]],
    'kinds': {
      'text': {'exact': '(%s collate "C")'},
      'decimal': {'nan': "%s = 'NaN'"},
      'float': {'nan': "%s = 'NaN'", 'capacity': 1e300, 'raises': true},
      'binary': {'text': "encode(%s, 'hex')"},
      'date': time,
      'timestamp': time,
      'instant': dict(time, exact="timezone('UTC', %s)",
                      text="(timezone('UTC', %s) || case when isfinite(%s) then 'Z' else '' end)")},
    'decimal_digits': 1000000,
    'text': 'cast(%s as text)',
    'real': 'cast(%s as double precision)',
    'unicode': '%s collate "default"',
    'matches': '%(text)s collate "default" ~ %(regex)s',
    'whole_regex': '\\A(?:%s)\\Z',
    'middles': ['percentile_disc(0.5) within group (order by %(value)s)',
                'percentile_disc(0.5) within group (order by %(value)s desc)'],
    'after_write': 'commit',
    'after_error': 'rollback',
    'pause': 'select pg_sleep(%(milliseconds)s / 1000.0)',
    'describe_exactly': 'select attname, format_type(atttypid, atttypmod) from pg_attribute where attnum > 0'
                        ~ ' and attrelid = cast(%(name)s as regclass) and not attisdropped order by attnum',
    'begin': 'begin',
    'lock': 'select count(*) from pg_advisory_xact_lock(hashtext(%s))',
    'history_types': {'key': 'text', 'text': 'text', 'number': 'double precision', 'time': 'timestamp'}
  }) }}
{% endmacro %}


{# From a select of (position, name, type, modifier) to names and types. A domain is its base type, and a
   user's own type is never taken for a built-in one of a like name. #}
{% macro postgres_base_types(columns) -%}
  with recursive dqc_types (position, name, id, modifier) as ({{ columns }}
    union all select position, name, typbasetype, typtypmod from dqc_types join pg_type on oid = id where typtype = 'd')
  select name, case when typtype = 'e' then 'enum' when typcategory in ('A', 'C') then 'an array or a row'
                    when typname = 'citext' then 'citext'
                    when typnamespace <> cast('pg_catalog' as regnamespace) then 'the type ' || typname
                    else format_type(id, modifier) end as type
  from dqc_types join pg_type on oid = id where typtype <> 'd' order by position
{%- endmacro %}


{% macro postgres__query_columns(sql) %}
  {% set rows = [] %}
  {% for column in dqc.cursor_description(sql) %}
    {% do rows.append('select ' ~ loop.index ~ ', ' ~ dqc.string(column[0]) ~ ', cast(' ~ column[1] ~ ' as oid), -1') %}
  {% endfor %}
  {{ return(dqc.fetch(dqc.postgres_base_types('(' ~ rows | join(' union all ') ~ ')')) | map('list') | list) }}
{% endmacro %}


{% macro postgres__stored_size(table, scope) %}
  {% set id = 'cast(' ~ dqc.string(table.sql) ~ ' as regclass)' %}
  {% set rows = dqc.fetch("select sum(pg_total_relation_size(oid)) from pg_class where relkind in ('r', 'm')"
                          ~ ' and (oid = ' ~ id ~ ' or oid in (select relid from pg_partition_tree(' ~ id ~ ')))') %}
  {{ return({'bytes': rows[0][0], 'whole': true}) }}
{% endmacro %}


{% macro postgres__create_history(relation, columns) %}
  {% do dqc.default__create_history(relation, columns) %}
  {% do dqc.execute_write('create index if not exists "' ~ relation.identifier ~ '_baselines" on ' ~ relation ~ ' (metric_key, period_day)') %}
{% endmacro %}
