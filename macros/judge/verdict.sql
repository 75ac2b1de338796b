{# One check's result: the rules that all judgements share, around the one that it asks for. #}

{% macro result(check) %}
  {% set table, metric, scope, rule = check.table, check.metric, check.scope, check.rule %}
  {% do dqc.blame(rule.id, scope.label) %}
  {% set seen = dqc.observe(table, metric, [scope])[0] %}
  {% do dqc.fail(seen.error) if seen.error %}
  {% set nothing = 'no rows in ' ~ (scope.label or table.name) %}
  {% set empty = seen.rows == 0 %}
  {% if empty and not (metric.kind.own_empty and rule.judge == 'limits') %}
    {% set allowed = check.args.get('allow_empty', table.meta.get('allow_empty')) %}
    {% set learns = scope.dated and (check.args.get('method') == 'robust' or ('workday' in check.args.get('baseline', []) and not scope.day.works)) %}
    {% set why = 'which is allowed' if allowed is true else dqc.usually_empty(check) if allowed is none and learns else none %}
    {% set judged = {'verdict': 'pass' if why else 'red', 'message': nothing ~ (', ' ~ why if why else ''),
                     'value': seen.value if metric.kind.counts or metric.name == 'table_not_empty' else none} %}
  {% elif rule.template == 'table_not_empty' %}
    {% set judged = {'verdict': 'pass' if seen.of else 'red', 'value': seen.value,
                     'message': 'has rows' if seen.of else nothing ~ ' meet the filter'} %}
  {% elif seen.idle or (seen.groups == {} and rule.judge == 'limits') %}
    {% set judged = {'verdict': 'pass', 'message': 'no rows arrived lately' if seen.idle else 'no rows meet the filter'} %}
  {% elif seen.fault or (seen.value is none and 'groups' not in seen and rule.judge != 'drift') %}
    {% set judged = {'verdict': 'red', 'message': 'no value: ' ~ seen.get('fault', metric.about ~ ' is NULL or not a finite number')} %}
  {% else %}
    {% set judged = dqc['judge_' ~ rule.judge](check, seen) %}
  {% endif %}

  {% set result = {'partition': scope.label, 'period': scope.period if scope.dated else none, 'verdict': judged.verdict,
                   'value': dqc.inexact(judged.get('value')), 'limit': check.limit,
                   'message': judged.message ~ ('; ' ~ seen.note if 'note' in seen else ''),
                   'baselines': judged.get('baselines', []), 'bands': judged.get('bands', {}), 'empty': empty,
                   'cyctime': scope.clock.scheduled.isoformat() if scope.dated and scope.grain == 'hour' else none,
                   'query': dqc.finder(table, metric, scope)} %}
  {% do result.update({'warm_up': judged.warm_up}) if 'warm_up' in judged %}
  {% do dqc.keep_rows(check, result) if check.args.keep_rows and judged.verdict in ('red', 'orange') and not empty %}
  {% do dqc.note_result(rule, check.clock, result, check, seen) %}
  {# The later dates of a range must see what history will hold. A table with no dated partition has no other past. #}
  {% if metric.compared and dqc.history_relation('write') and not dqc.memo('history').missing %}
    {% do table.verdicts.update({(rule.id, metric.key, scope.key): judged.verdict}) %}
    {% do table.stored.update({(metric.key, scope.key): seen}) if not scope.dated or seen.whole %}
  {% endif %}
  {{ return(result) }}
{% endmacro %}
