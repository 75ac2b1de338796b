{# Spark SQL 3.4 and later, on Hive and Iceberg tables, with ANSI mode on or off. It is Hive's dialect but for this:
   - A TIMESTAMP is an instant, and TIMESTAMP_NTZ the time on a clock.
   - Text is not stored in a column of another type without a cast.
   - A sum of decimals that overflows is NULL, or in ANSI mode an error. #}

{% macro spark__dialect() %}
  {% set hive = dqc.hive__dialect() %}
  {% set utc = "(timestamp_ntz '1970-01-01 00:00:00' + make_dt_interval(0, 0, 0, cast(unix_micros(%s) as decimal(18, 0)) * 0.000001))" %}
  {% set micros = "map('timestampFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSSXXX', 'timestampNTZFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS')" %}
  {{ return(dict(hive, **{
    'semicolon': ';',
    'types': [
      ['(array|map|struct|variant).*', {'kind': 'json', 'text': 'to_json(%s, ' ~ micros ~ ')'}],
      ['string collate .*', {'kind': 'text', 'value': '(%s collate utf8_binary)'}],
      ['char\\b.*', {'kind': 'text', 'value': 'rtrim(%s)'}],
      ['bigint', {'kind': 'integer', 'addend': 'cast(%s as decimal(28, 0))'}],
      ['float', {'kind': 'float', 'single': 'cast(%s as float)'}],
      ['timestamp(_ltz)?', {'kind': 'instant'}],
      ['void', {'kind': none}]],
    'kinds': dict(hive.kinds, **{
      'decimal': {'raises': true},
      'float': {'nan': 'isnan(%s)', 'capacity': 1e308},
      'instant': {'micros': 'unix_micros(%s)', 'exact': utc, 'text': 'concat(cast(' ~ utc ~ " as string), 'Z')"}}),
    'text': 'cast(%s as string)',
    'bit_word': 'shiftright(cast(%s as bigint), 6)',
    'bit_set': 'bit_or(shiftleft(1L, cast(%s & 63 as int)))',
    'real': 'cast(%s as double)',
    'timestamp': 'timestamp_ntz',
    'timestamp_type': 'timestamp_ntz',
    'from_epoch': 'timestamp_seconds(%s)',
    'before_scan': none,
    'nests_with': true,
    'aside_format': 'using parquet',
    'to_partitions': '',
    'before_overwrite': ['spark.sql.sources.partitionOverwriteMode=dynamic', 'hive.exec.dynamic.partition.mode=nonstrict'],
    'renames_columns': true
  })) }}
{% endmacro %}


{# The columns end at the first heading. #}
{% macro spark__table_columns(sql) %}
  {% set columns = [] %}
  {% for row in dqc.fetch('describe ' ~ sql) %}
    {% if not row[1] %}{% break %}{% endif %}
    {% do columns.append((row[0], row[1] | lower)) %}
  {% endfor %}
  {{ return(columns) }}
{% endmacro %}


{# Only the driver tells a padded char(n) from a string, and only `describe` an instant from a timestamp. #}
{% macro spark__query_columns(sql) %}
  {% set columns, codes = [], dqc.cursor_description(sql) | map(attribute=1) | list %}
  {% for name, type in dqc.spark__table_columns('query ' ~ sql) %}
    {% do columns.append((name, 'char' if codes[loop.index0] == 'CHAR_TYPE' else type)) %}
  {% endfor %}
  {{ return(columns) }}
{% endmacro %}


{% macro spark__backslash_escapes() %}{{ return(true) }}{% endmacro %}
{% macro spark__constant_rows(names, rows) %}{{ return(dqc.hive__constant_rows(names, rows)) }}{% endmacro %}
{% macro spark__create_history(relation, columns) %}{{ return(dqc.hive__create_history(relation, columns)) }}{% endmacro %}


{# The files that hold the partition's rows now, so nothing that a snapshot has superseded. #}
{% macro spark__stored_size(table, scope) %}
  {% set facts = dict(dqc.fetch('describe extended ' ~ table.sql) | map('list') | map('batch', 2) | map('first')) %}
  {% if facts.Type == 'VIEW' %}{{ return({'bytes': none}) }}{% endif %}
  {% set rows = ' from ' ~ table.sql ~ ' where ' ~ scope.where %}
  {% set provider = facts.get('Provider', '') | lower %}
  {% if provider == 'iceberg' %}
    {% set files = 'select file_size_in_bytes as bytes from ' ~ table.sql ~ '.data_files where file_path in (select _file' ~ rows ~ ')' %}
  {% elif provider in ('parquet', 'orc', 'csv', 'json') or modules.re.search('Parquet|Orc', facts.get('InputFormat', '')) %}
    {% set files = 'select max(_metadata.file_size) as bytes' ~ rows ~ ' group by _metadata.file_path' %}
  {% else %}
    {% set files = 'select max(block_end) as bytes from (select input_file_name() as file,'
                   ~ ' input_file_block_start() + input_file_block_length() as block_end' ~ rows ~ ') dqc_blocks group by file' %}
  {% endif %}
  {{ return({'bytes': dqc.fetch('select coalesce(sum(bytes), 0) as bytes from (' ~ files ~ ') dqc_files')[0][0], 'whole': not scope.label}) }}
{% endmacro %}


{# As for Hive, with where its files are and how an overwrite treats them. #}
{% macro spark__storage(relation) %}
  {% set rows = dqc.fetch('describe extended ' ~ relation) | map('list') | map('batch', 2) | map('first') | list %}
  {% set names, facts, keys = rows | map('first') | list, dict(rows), [] %}
  {% for name in (names[names.index('# col_name') + 1:] if '# col_name' in names else []) %}
    {% if not name or name.startswith('#') %}{% break %}{% endif %}
    {% do keys.append(name | lower) %}
  {% endfor %}
  {% set provider = facts.get('Provider', '') | lower %}
  {{ return({'columns': dqc.stored_columns(relation), 'partition_keys': keys, 'location': facts.Location,
             'format': provider ~ facts.get('InputFormat', '') | lower, 'empties_first': true,
             'has_snapshots': provider in ('iceberg', 'delta')}) }}
{% endmacro %}


{% macro spark__create_empty(relation, columns, keys, location) %}
  create table if not exists {{ relation }} ({{ dqc.definitions(columns) }})
  {{ file_format_clause() }} {{ options_clause() }} {{ tblproperties_clause() }}
  {{ 'partitioned by (' ~ keys | join(', ') ~ ')' if keys }} {{ clustered_cols(label='clustered by') }}
  {{ location }} {{ comment_clause() }}
{% endmacro %}


{% macro spark__append_history(relation, names, rows) %}
  {% set types, cells = dqc.dialect().history_types, [] %}
  {% for name, type in dqc.history_columns().items() %}{% do cells.append('cast(' ~ name ~ ' as ' ~ types[type] ~ ')') %}{% endfor %}
  {% do dqc.try_sql('set hive.exec.dynamic.partition.mode=nonstrict') %}
  {% do dqc.execute_write('insert into table ' ~ relation ~ ' select ' ~ cells | join(', ')
                          ~ ' from (' ~ dqc.hive__constant_rows(names, rows) ~ ') dqc_constants') %}
{% endmacro %}
