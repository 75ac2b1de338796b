{# How Hive stores a table: its partitions, its format and its size. #}

{# `show table extended` lists the files now, while totalSize in the metastore can be stale. But the files of an ACID
   or an Iceberg table include superseded ones, and there each write brings totalSize up to date. #}
{% macro hive__stored_size(table, scope) %}
  {% set facts = dqc.hive_facts(table.sql) %}
  {% if 'iceberg' in facts.get('storage_handler', '') %}{{ return({'bytes': facts.get('totalsize', 0) | int, 'whole': true}) }}{% endif %}
  {% set show = 'show table extended in `' ~ table.relation.schema ~ '` like ' ~ dqc.string(table.relation.identifier) %}
  {# With a partition, Hive 2 looks for the table in the current database only. #}
  {% do adapter.execute('use `' ~ table.relation.schema ~ '`') %}
  {% set listed, sizes = dqc.hive_partitions(table, scope), [] %}
  {% for levels in ([none] if listed is none else listed) %}
    {% set partition = ' partition (' ~ levels | join(', ') ~ ')' if levels else '' %}
    {% if facts.transactional == 'true' %}
      {% do sizes.append(dqc.hive_facts(table.sql ~ partition).get('totalsize', 0) | int) %}
    {% else %}
      {% do sizes.extend(modules.re.findall('totalFileSize:([0-9]+)', dqc.fetch(show ~ partition) | map('first') | join(' ')) | map('int')) %}
    {% endif %}
  {% endfor %}
  {{ return({'bytes': sizes | sum if sizes or listed == [] else none, 'whole': listed is none}) }}
{% endmacro %}


{# The partitions that hold a scope's rows, each as a list of key=value; none for the whole table.
   The metastore answers with no job, but only for the partition's own keys and spelling. #}
{% macro hive_partitions(table, scope) %}
  {% set keys, wanted, found = dqc.hive_partition_keys(table) if scope.label else [], [], [] %}
  {% if not keys %}{{ return(none) }}{% endif %}
  {% for level in scope.levels %}{% do wanted.append(level.column.written ~ '=' ~ dqc.string(level.value)) %}{% endfor %}
  {% call dqc.attempt([]) %}
    {% for row in (dqc.fetch('show partitions ' ~ table.sql ~ ' partition (' ~ wanted | join(', ') ~ ')') if wanted else []) %}
      {% do found.append([]) %}
      {% for level in row[0].split('/') %}
        {# Hive lists some characters of a value as %3A. #}
        {% do found[-1].append('`' ~ level.split('=')[0] ~ '`=' ~ dqc.string(level.split('=', 1)[1]) | replace('%', '\\u00')) %}
      {% endfor %}
    {% endfor %}
  {% endcall %}
  {{ return(found or dqc.hive_distinct_partitions(table.sql, keys, scope.where)) }}
{% endmacro %}


{% macro hive_distinct_partitions(sql, keys, where) %}
  {% set found = [] %}
  {% for row in dqc.fetch('select distinct `' ~ keys | join('`, `') ~ '` from ' ~ sql ~ ' where ' ~ where) %}
    {% do found.append([]) %}
    {% for value in row %}
      {% do found[-1].append('`' ~ keys[loop.index0] ~ '`=' ~ dqc.string('__HIVE_DEFAULT_PARTITION__' if value is none else value)) %}
    {% endfor %}
  {% endfor %}
  {{ return(found) }}
{% endmacro %}


{# `describe` lists them twice. Each baseline of a size asks, so the answer is kept. #}
{% macro hive_partition_keys(table) %}
  {% set known, names, keys = dqc.memo('partition keys'), [], [] %}
  {% for row in ([] if table.sql in known else dqc.fetch('describe ' ~ table.sql)) if row[0] and row[1] %}
    {% do (keys if row[0] | trim in names else names).append(row[0] | trim) %}
  {% endfor %}
  {{ return(known.setdefault(table.sql, keys)) }}
{% endmacro %}


{# The properties of a table or a partition, in lower case. #}
{% macro hive_facts(what) %}
  {% set facts = {} %}
  {% for row in dqc.fetch('describe formatted ' ~ what) if not row[0] and row[1] %}
    {% do facts.update({row[1] | trim | lower: row[2] | trim | lower}) %}
  {% endfor %}
  {{ return(facts) }}
{% endmacro %}


{# {columns, partition_keys, format} of a table that an audited model publishes. #}
{% macro hive__storage(relation) %}
  {% set rows = dqc.fetch('describe formatted ' ~ relation) | map('join', ' ') | join('\n') | lower %}
  {% set keys = modules.re.search('(?s)# partition information.*?comment(.*?)# detailed', rows) %}
  {{ return({'columns': dqc.stored_columns(relation),
             'partition_keys': modules.re.findall('(?m)^(\\w+) ', keys[1]) if keys else [],
             'format': modules.re.search('inputformat:.*', rows)[0]}) }}
{% endmacro %}


{# The clauses are dbt-hive's own. Its `create table as` makes no partitions before Hive 4. #}
{% macro hive__create_empty(relation, columns, keys, location) %}
  {% set by_name, partition = dqc.by_name(columns), [] %}
  {% for key in keys %}
    {% do partition.append(by_name.pop(key, none) or dqc.fail('partition_by names %s, which it does not select.' % key)) %}
  {% endfor %}
  create {{ 'external' if config.get('external') }} table if not exists {{ relation }}
  ({{ dqc.definitions(by_name.values()) }}) {{ comment_clause() }}
  {{ 'partitioned by (' ~ dqc.definitions(partition) ~ ')' if keys }} {{ clustered_cols(label='clustered by') }}
  {{ file_format_clause() }} {{ location }} {{ properties_clause(config.get('tbl_properties')) }}
{% endmacro %}
