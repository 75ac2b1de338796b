{# MySQL and MariaDB.
   - Their collations ignore case and trailing spaces, so strings compare as UTF-8 bytes.
   - A FLOAT's text has six digits, so it is read as a double.
   - A sum that overflows is 0, and a zero date is no time and not NULL either.
   - `create table as` makes a column NOT NULL where it can.
   - MySQL 8 counts 2024-00-10 as 0000-00-00, so dates are told apart as numbers. #}

{% macro mysql__dialect() %}
  {% set bytes, start = 'cast(convert(%s using utf8mb4) as binary)', "timestamp '1970-01-01 00:00:00'" %}
  {% set time = {'micros': 'timestampdiff(microsecond, ' ~ start ~ ', %s)', 'unreadable': 'to_days(%s) is null'} %}
  {% set utc = 'timestampadd(microsecond, unix_timestamp(%s) * 1000000, ' ~ start ~ ')' %}
  {{ return({
    'quote': '`',
    'types': [
      ['(bit|year)\\b.*', {'kind': 'integer', 'value': 'cast(%s as unsigned)'}],
      ['float\\b.*', {'kind': 'float', 'value': '(%s + 0e0)', 'single': 'cast(%s as float)', 'altered': true}],
      ['char\\b.*', {'kind': 'text', 'value': 'rtrim(%s)'}],
      ['enum\\b.*|set\\b.*|uuid', {'kind': 'text', 'value': 'cast(%s as char)'}],
      ['timestamp.*', {'kind': 'instant'}],
      ['(multi)?(point|linestring|polygon)|geom.*', {'kind': 'binary'}]],
    'kinds': {
      'text': {'exact': bytes},
      'float': {'capacity': 1e308},
      'binary': {'text': 'lower(hex(%s))'},
      'time': {'exact': 'cast(%s as time(6))'},
      'date': dict(time, exact='(%s + 0)'),
      'timestamp': time,
      'instant': {'micros': 'cast(unix_timestamp(%s) * 1000000 as signed)', 'unreadable': 'unix_timestamp(%s) = 0', 'exact': utc,
                  'text': 'case when unix_timestamp(%s) = 0 then cast(%s as char) else concat(' ~ utc ~ ", 'Z') end"}},
    'decimal_digits': 65,
    'exact_unknown': bytes,
    'text': 'cast(%s as char)',
    'blank': "repeat(' ', 100000)",
    'real': '(%s + 0e0)',
    'timestamp_type': 'datetime(6)',
    'integer': 'cast(%s as signed)',
    'length': 'char_length(%s)',
    'unicode': 'convert(%s using utf8mb4) collate utf8mb4_bin',
    'group': '$',
    'matches': 'convert(%(text)s using utf8mb4) collate utf8mb4_bin regexp %(regex)s',
    'whole_regex': '\\A(?:%s)\\z',
    'distinct_of_several': 'count(distinct %(columns)s)',
    'from_epoch': 'from_unixtime(%s)',
    'after_write': 'commit',
    'pause': 'select sleep(%(milliseconds)s / 1000)',
    'describe_exactly': "select concat(column_name, ''), concat_ws(' collate ', cast(column_type as char), collation_name)"
                        ~ ' from information_schema.columns where table_schema = %(schema)s'
                        ~ ' and table_name = %(identifier)s order by ordinal_position',
    'begin': 'do 1',
    'cast': '%(value)s',
    'retype': 'modify column %(name)s %(type)s',
    'allow_null': 'modify column %(name)s %(type)s',
    'lock': 'select get_lock(%s, 3600)',
    'swap': 'rename table %(table)s to %(old)s, %(new)s to %(table)s',
    'has_grants': false,
    'history_types': {'key': 'varchar(64)', 'text': 'mediumtext', 'number': 'double', 'time': 'datetime(6)'}
  }) }}
{% endmacro %}


{% macro mysql__table_columns(sql) %}
  {% set known = dqc.memo('server') %}
  {% do known.update({'version': dqc.fetch("select concat('v', version()) as version")[0][0]}) if not known %}
  {% do dqc.refuse_old_mysql(known.version[1:]) %}
  {{ return(dqc.default__table_columns(sql)) }}
{% endmacro %}


{# The first releases with window functions, regexp_replace and a cast to FLOAT. #}
{% macro refuse_old_mysql(version) %}
  {% set name, oldest = ('MariaDB', [10, 4, 5]) if 'mariadb' in version | lower else ('MySQL', [8, 0, 17]) %}
  {% set number = modules.re.findall('[0-9]+', version.replace('5.5.5-', '', 1))[:3] | map('int') | list %}
  {% if number < oldest %}
    {% do dqc.fail(name ~ ' ' ~ number | join('.') ~ ' is too old. Upgrade the server to ' ~ oldest | join('.') ~ ' or later.') %}
  {% endif %}
{% endmacro %}


{# The protocol's codes for types. Strings and blobs share theirs, and the character set 63 is binary. #}
{% macro mysql__query_columns(sql) %}
  {% set names = {0: 'decimal', 246: 'decimal', 1: 'tinyint', 2: 'smallint', 3: 'int', 8: 'bigint', 9: 'mediumint', 4: 'float', 5: 'double',
                  6: '', 7: 'timestamp', 10: 'date', 11: 'time', 12: 'datetime', 13: 'year', 16: 'bit', 245: 'json', 255: 'geometry'} %}
  {% set columns = [] %}
  {% for column in dqc.cursor_description(sql) %}
    {% do columns.append((column[0], names.get(column[1], 'blob' if column[8] == 63 else 'text'))) %}
  {% endfor %}
  {{ return(columns) }}
{% endmacro %}


{# The mode is the session's, and each node has a session and a context of its own. #}
{% macro mysql__backslash_escapes() %}
  {% if execute and 'dqc_sql_mode' not in context and flags.WHICH not in ('compile', 'generate') %}
    {% do dqc.before_scan() %}
    {% do context.update({'dqc_sql_mode': dqc.fetch("select concat('is ', @@sql_mode) as sql_mode")[0][0]}) %}
  {% endif %}
  {{ return('NO_BACKSLASH_ESCAPES' not in context.get('dqc_sql_mode', '')) }}
{% endmacro %}


{% macro mysql__stored_size(table, scope, explain='explain') %}
  {# MySQL 8 would otherwise answer from a cache up to a day old. MariaDB has no such cache. #}
  {% if explain == 'explain' %}{% do dqc.try_sql('set session information_schema_stats_expiry = 0') %}{% endif %}
  {% set sizes = dqc.fetch("select concat_ws('_', partition_name, subpartition_name), data_length + index_length"
      ~ ' from information_schema.partitions where table_schema = ' ~ dqc.string(table.relation.schema)
      ~ ' and table_name = ' ~ dqc.string(table.relation.identifier) ~ ' and data_length is not null') %}
  {% if sizes | length < 2 %}{{ return({'bytes': sizes[0][1] if sizes else none, 'whole': true}) }}{% endif %}
  {% set read = (dqc.fetch(explain ~ ' select * from ' ~ table.sql ~ ' where ' ~ scope.where)[0]['partitions'] or '').split(',') %}
  {% set own = sizes | selectattr(0, 'in', read) | list %}
  {{ return({'bytes': own | sum(attribute=1), 'whole': own | length == sizes | length}) }}
{% endmacro %}


{% macro mysql__constant_rows(names, rows) -%}
  select {% for name in names %}cast(null as char) as {{ name }}{{ ', ' if not loop.last }}{% endfor %} from dual where 1 = 0
  {{ dqc.tuples(rows, open='union all select ', close='', between='\n') }}
{%- endmacro %}


{% macro mysql__create_history(relation, columns) %}
  {% do dqc.execute_write('create table if not exists ' ~ relation ~ ' (' ~ columns | join(', ')
                  ~ ', index baselines (metric_key, period_day)) character set utf8mb4 collate utf8mb4_bin') %}
{% endmacro %}


{# dbt-mysql's mariadb adapter does not fall back on mysql__ macros. #}
{% macro mariadb__dialect() %}{{ return(dict(dqc.mysql__dialect(), group='\\')) }}{% endmacro %}
{% macro mariadb__table_columns(sql) %}{{ return(dqc.mysql__table_columns(sql)) }}{% endmacro %}
{% macro mariadb__query_columns(sql) %}{{ return(dqc.mysql__query_columns(sql)) }}{% endmacro %}
{% macro mariadb__backslash_escapes() %}{{ return(dqc.mysql__backslash_escapes()) }}{% endmacro %}
{% macro mariadb__stored_size(table, scope) %}{{ return(dqc.mysql__stored_size(table, scope, 'explain partitions')) }}{% endmacro %}
{% macro mariadb__constant_rows(names, rows) %}{{ return(dqc.mysql__constant_rows(names, rows)) }}{% endmacro %}
{% macro mariadb__create_history(relation, columns) %}{{ return(dqc.mysql__create_history(relation, columns)) }}{% endmacro %}
