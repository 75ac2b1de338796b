{# Talking to the warehouse, and sharing the work between dbt's threads. #}

{% macro fetch(sql, limit=none) %}
  {% set dialect = dqc.dialect() %}
  {% set in_sql = limit and not dialect.fetches_some and not modules.re.search('(?i)\\blimit\\s+[0-9]+\\s*$', sql) %}
  {{ return(adapter.execute(dqc.sendable(sql) ~ ('\nlimit ' ~ limit if in_sql else ''),
                            fetch=true, limit=limit if dialect.fetches_some else none)[1].rows) }}
{% endmacro %}


{# For an adapter that cuts SQL at each `;`. Hive's users write one as \; too. #}
{% macro sendable(sql) %}
  {% set semicolon = dqc.dialect().semicolon %}
  {% if semicolon == ';' or ';' not in sql %}{{ return(sql) }}{% endif %}
  {{ return(modules.re.sub('(?<!\\\\)((?:\\\\{2})*)\\\\;', '\\1;', sql).replace(';', semicolon)) }}
{% endmacro %}


{# Session settings, the user's and then the engine's. dbt opens a session for each node.
   Without the `;`, dbt-hive sends a leading newline with a SET, and Hive silently sets another key. #}
{% macro before_scan(table=none) %}
  {% set own, needed = dqc.setting('dqc_before_scan', []), adapter.dispatch('table_settings', 'dqc')(table) if table else [] %}
  {% for statement in ([own] if own is string else own) + [dqc.dialect().before_scan] + needed if statement %}
    {% do adapter.execute(statement.strip().rstrip(';') ~ ';') %}
  {% endfor %}
{% endmacro %}


{% macro execute_write(sql) %}
  {% set dialect = dqc.dialect() %}
  {% for statement in [dqc.sendable(sql), dialect.after_write] if statement %}{% do adapter.execute(statement) %}{% endfor %}
{% endmacro %}


{# `attempt` for a block that queries. #}
{% macro attempt_sql(done) -%}
  {%- set block = caller -%}
  {%- call dqc.attempt(done) %}{{ block() }}{% endcall -%}
  {%- do dqc.after_error() if not done -%}
{%- endmacro %}


{# `attempt_sql` that puts the words of a failure in found.error. Only the runner can keep the database's. #}
{% macro attempt_with_words(found) -%}
  {%- set block, done = caller, [] -%}
  {%- if dqc_runner is defined -%}
    {%- call dqc_runner.attempt(found) %}{{ block() }}{% endcall -%}
    {%- do dqc.after_error() if 'error' in found -%}
  {%- else -%}
    {%- call dqc.attempt_sql(done) %}{{ block() }}{% endcall -%}
    {%- do found.update(error="the database refused its query. dbt's log has the cause.") if not done -%}
  {%- endif -%}
{%- endmacro %}


{# PostgreSQL refuses everything until a rollback. #}
{% macro after_error() %}
  {% call dqc.attempt([]) %}{% do adapter.execute(dqc.dialect().after_error) if dqc.dialect().after_error %}{% endcall %}
{% endmacro %}


{# Runs the block for each item, and goes on after one that fails. #}
{% macro attempt_each(items) -%}
  {%- set block, left = caller, items | reverse | list -%}
  {%- for _ in items if left -%}
    {%- call dqc.attempt_sql([]) %}{% for _ in left[:] %}{{ block(left.pop()) }}{% endfor %}{% endcall -%}
  {%- endfor -%}
{%- endmacro %}


{% macro try_sql(sql) %}
  {% set done = [] %}
  {% call dqc.attempt_sql(done) %}{% do adapter.execute(sql) %}{% endcall %}
  {{ return(done | length > 0) }}
{% endmacro %}


{# By a describe, because Hive's strict mode refuses even an empty select with no partition filter. #}
{% macro exists(table) %}
  {{ return(dqc.try_sql(dqc.dialect().describe % {'table': table, 'name': dqc.string(table)})) }}
{% endmacro %}


{# The names of a schema's tables and views. Spark lists more than the name. #}
{% macro tables_in(schema) %}
  {% set rows = dqc.fetch(dqc.dialect().list_tables % {'schema': schema, 'name': dqc.string(schema)}) %}
  {{ return(rows | map(attribute=1 if rows and rows[0] | length > 1 else 0) | map('string') | list) }}
{% endmacro %}


{# Runs the block, guarded, in the first thread that gets here with this key. #}
{% macro claim(key) -%}
  {%- set block, mine = caller, [] -%}
  {%- if dqc.memo('claims').setdefault(key, mine) is sameas mine -%}
    {%- set done = [] -%}
    {%- call dqc.attempt_sql(done) %}{{ block() }}{% endcall -%}
    {%- do mine.append(done | length > 0) -%}
  {%- endif -%}
{%- endmacro %}


{# Waits for a claim, and says whether its block finished. Each pause is longer by a tenth of the time waited so far,
   and by a little for each of `rules`, since the claimant is busy with those anyway. #}
{% macro wait_for(key, rules) %}
  {% set outcome, now = dqc.memo('claims')[key], modules.datetime.datetime.now %}
  {% set started, least = now(), [40 + 8 * rules | length, 300] | min %}
  {% for _ in range(100000) %}
    {% if outcome %}{% break %}{% endif %}
    {% do dqc.pause([least + ((now() - started).total_seconds() * 100) | int, 2000] | min, outcome) %}
  {% endfor %}
  {{ return(outcome == [true]) }}
{% endmacro %}


{# Jinja cannot sleep, so the engine does. Where it cannot either, this watches the clock until `outcome` has an item. #}
{% macro pause(milliseconds, outcome) %}
  {% set now, sleep = modules.datetime.datetime.now, dqc.dialect().pause %}
  {% set until = now() + modules.datetime.timedelta(milliseconds=milliseconds) %}
  {% do dqc.try_sql(sleep % {'milliseconds': milliseconds}) if sleep %}
  {% for _ in range(100000) %}{% if outcome or now() >= until %}{% break %}{% endif %}{% endfor %}
{% endmacro %}
