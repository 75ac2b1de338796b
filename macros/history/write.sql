{# Results and measured baselines are noted as they arise, and appended in one write at the end. #}

{% macro note_result(rule, clock, result, check=none, seen=none) %}
  {% set scope = check.scope if check else {} %}
  {% do dqc.memo('notes').update({(rule.node.unique_id, clock.scheduled, result.partition): {
      'bizdate': scope.period[:10] if scope.dated and scope.grain == 'hour' else clock.bizdate, 'table_id': rule.table_id,
      'partition_label': result.get('partition'), 'period_start': scope.get('period'), 'rule_name': rule.id,
      'template': rule.template, 'column_name': rule.column, 'dimension': rule.dimension, 'strength': rule.strength,
      'verdict': result.verdict, 'metric_value': result.get('value'), 'message': result.message[:1000],
      'metric_key': check.metric.key if check and seen.rows is not none and (check.metric.compared or 'groups' not in seen)
                    and check.metric.name != 'table_not_empty' else none,
      'measured': tojson(seen) if check and (check.metric.compared or 'groups' not in seen) else none}}) %}
{% endmacro %}


{# The database's own words may quote a secret. #}
{% macro note_error(rule, clock, message) %}
  {% set cause = modules.re.search('dqc: .*', message or '') %}
  {% do dqc.note_result(rule, clock, {'verdict': 'error', 'partition': none, 'message': cause.group(0) if cause else 'the database refused its query'}) %}
{% endmacro %}


{% macro note_baseline(table, metric, scope, seen) %}
  {% do dqc.memo('notes').update({(metric.key, scope.key): {
      'table_id': table.id, 'partition_label': scope.label, 'period_start': scope.period, 'template': metric.name,
      'metric_value': dqc.inexact(seen.value), 'metric_key': metric.key, 'measured': tojson(seen)}}) %}
{% endmacro %}


{# The package's on-run-end hook. A rule that raised left no note, so its error comes from dbt's results. #}
{% macro end_of_run(results) %}
  {% do dqc.end_audits(results) if dqc.memo('audits') %}
  {% if execute and flags.WHICH in ('test', 'build', 'retry', 'run') and dqc.memo('rules') and not dqc.is_trial() %}
    {% call dqc.attempt([]) %}
      {% for result in results if result.status == 'error' and result.node.unique_id in dqc.rules().by_node %}
        {% do dqc.note_error(dqc.rules().by_node[result.node.unique_id], dqc.run_clock(), result.message) %}
      {% endfor %}
    {% endcall %}
    {% do dqc.write_history() %}
  {% endif %}
  {{ return('') }}
{% endmacro %}


{% macro is_trial() %}
  {{ return(dqc_runner is defined and not dqc_runner.job.store) }}
{% endmacro %}


{% macro write_history() %}
  {% do dqc.blame('history') %}
  {% set relation, notes = dqc.history_relation('write'), dqc.memo('notes') %}
  {% if relation and notes %}
    {% set names, rows, done = dqc.history_columns() | list, [], [] %}
    {% set shared = dict({}.fromkeys(names), invocation_id=invocation_id, target_name=target.name,
                         checked_at=modules.datetime.datetime.now(modules.pytz.utc).strftime('%Y-%m-%d %H:%M:%S.%f')) %}
    {% for note in notes.values() %}
      {% set node = graph.nodes.get(note.table_id) or graph.sources[note.table_id] %}
      {% do rows.append(dict(shared, table_name=node.name, period_day=(note.period_start or note.bizdate or 'none')[:10], **note).values() | list) %}
    {% endfor %}
    {% set exists = dqc.exists(relation) %}
    {% call dqc.attempt_sql(done) %}{% do adapter.dispatch('append_history', 'dqc')(relation, names, rows) if exists %}{% endcall %}
    {% if not done %}
      {% do log('dqc: could not write history to ' ~ relation ~ "; verdicts stand. dbt's log has the cause."
                ~ ' On read-only credentials, set the var dqc_history to read.', info=true) %}
    {% endif %}
  {% endif %}
  {% do dqc.drop_old_rows() %}
{% endmacro %}
