{# `keep_rows`: a sample of bad rows in a table beside dqc_results, named for the day that it was made. #}

{% macro kept_relation(identifier) %}
  {% set home = graph.nodes.get('model.dqc.dqc_results') or {'database': target.get('database'), 'schema': target.schema} %}
  {{ return(api.Relation.create(database=home.database, schema=home.schema, identifier=identifier)) }}
{% endmacro %}


{% macro keep_rows(check, result) %}
  {% if dqc.is_trial() %}{{ return(none) }}{% endif %}
  {% set hash = local_md5(tojson([check.table.sql, check.rule.id, check.scope.key]))[:12] %}
  {% set relation, done = dqc.kept_relation('dqc_rows_' ~ run_started_at.strftime('%Y%m%d') ~ '_' ~ hash).render(), [] %}
  {% call dqc.attempt_sql(done) %}
    {% do dqc.execute_write('drop table if exists ' ~ relation) %}
    {% do dqc.execute_write('create table ' ~ relation ~ ' as ' ~ result.query ~ ' limit ' ~ check.args.keep_rows) %}
  {% endcall %}
  {% do result.update({'kept': relation if done else none,
                       'message': result.message ~ ('; rows kept in ' ~ relation if done else '; the rows could not be kept')}) %}
{% endmacro %}


{% macro days_to_keep(at_least=0) %}
  {{ return([dqc.setting('dqc_keep_days', 7) | int(7), at_least] | max) }}
{% endmacro %}


{% macro oldest_kept_day(at_least=0) %}
  {% set days = dqc.days_to_keep(at_least) %}
  {{ return((run_started_at - modules.datetime.timedelta(days=days)).strftime('%Y%m%d')) }}
{% endmacro %}


{% macro drop_old_rows() %}
  {% if dqc.rules().by_node.values() | selectattr('args.keep_rows') | first is undefined %}{{ return(none) }}{% endif %}
  {% call dqc.attempt_sql([]) %}
    {% set oldest = 'dqc_rows_' ~ dqc.oldest_kept_day() %}
    {% for name in dqc.tables_in(dqc.kept_relation('any').schema)
        if modules.re.fullmatch('dqc_rows_[0-9]{8}_[0-9a-f]{12}', name) and name < oldest %}
      {% do dqc.execute_write('drop table if exists ' ~ dqc.kept_relation(name).render()) %}
    {% endfor %}
  {% endcall %}
{% endmacro %}
