{# What the runner's bulk commands ask of the warehouse. Each prints its answer as lines of JSON. #}

{% macro list_columns(tables) %}
  {% set nodes = [] %}
  {% for id in tables %}{% do nodes.append(graph.nodes.get(id) or graph.sources[id]) %}{% endfor %}
  {% set catalogue = dqc.catalogued_columns(nodes) if nodes | length > 10 else {} %}
  {% for node in nodes %}
    {% call(found) dqc.report_table(node.unique_id, loop.first) %}
      {% set listed = catalogue.get((node.schema, node.get('identifier') or node.alias), {}) %}
      {% do found.update({'columns': listed.get(node.database or 'def') or (dqc.table(node.unique_id).columns or {}) | list}) %}
    {% endcall %}
  {% endfor %}
{% endmacro %}


{% macro list_tables(schemas) %}
  {% set found = {} %}
  {% for schema in schemas %}{% do found.update({schema: dqc.tables_in(schema)}) %}{% endfor %}
  {% do print('dqc_tables ' ~ tojson(found)) %}
{% endmacro %}


{# One query in place of one a table, where the engine has a catalogue. MySQL calls its only database `def`. #}
{% macro catalogued_columns(nodes) %}
  {% set schemas, found = [], {} %}
  {% for schema in nodes | map(attribute='schema') | unique(true) %}{% do schemas.append(dqc.string(schema)) %}{% endfor %}
  {% call dqc.attempt_sql([]) %}
    {% for database, schema, table, column in dqc.fetch(
        'select table_catalog, table_schema, table_name, column_name from information_schema.columns where table_schema in ('
        ~ schemas | join(', ') ~ ') order by ordinal_position') %}
      {% do found.setdefault((schema, table), {}).setdefault(database, []).append(column) %}
    {% endfor %}
  {% endcall %}
  {{ return(found) }}
{% endmacro %}


{# A table that cannot be read spoils no other, but a warehouse that cannot be reached ends the command at once. #}
{% macro report_table(id, first) %}
  {% do dqc.fetch('select 1') if first %}
  {% set block, found, done = caller, {'table': id}, [] %}
  {% do context.update({'dqc_failure': none}) %}
  {% call dqc.attempt_sql(done) %}{{ block(found) }}{% endcall %}
  {% do found.update({'error': context.get('dqc_failure') or 'it cannot be read. Build it first.'}) if not done %}
  {% do print('dqc_table ' ~ tojson(found)) %}
{% endmacro %}
