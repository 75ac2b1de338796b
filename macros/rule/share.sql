{# The shared scan: the first rule of a table measures for all its selected siblings. It is only a head start.
   A rule that it could not serve measures alone afterwards, and so meets its own error and nobody else's. #}

{% macro share_scans(group, rules, clocks) %}
  {% set table_id, plans = rules[0].table_id, dqc.memo('plans') %}
  {% set rules = rules | rejectattr('node.unique_id', 'in', dqc.memo('audited')) | list %}
  {# If the scan fails, users' own SQL is the likely cause, so the rules that have none try once more. #}
  {% for plain_only in (false, true) if rules %}
    {% set key, failed = (group, plain_only), [] %}
    {% call dqc.claim(key) %}{% do plans.update({key: dqc.plan(table_id, rules, clocks, plain_only)}) %}{% endcall %}
    {% set queries = plans[key] if dqc.wait_for(key, rules) else [] %}
    {% for query in queries %}
      {% call dqc.claim((group, query.sql)) %}{% do dqc.run_scan(dqc.table(table_id), query) %}{% endcall %}
    {% endfor %}
    {% for query in queries if not dqc.wait_for((group, query.sql), rules) %}{% do failed.append(query) %}{% endfor %}
    {% if not failed %}{% break %}{% endif %}
  {% endfor %}
  {% do dqc.memo('scanned').update({group: true}) %}
{% endmacro %}


{% macro plan(table_id, rules, clocks, plain_only) %}
  {% set table, checks = dqc.table(table_id), [] %}
  {% call(rule) dqc.attempt_each(rules) %}
    {% for clock in clocks %}{% do checks.extend(dqc.checks(rule, clock)) %}{% endfor %}
  {% endcall %}
  {% set checks = checks | selectattr('metric.plain') | list if plain_only else checks %}
  {% do dqc.mark_riders(checks, clocks) %}

  {% set wanted, earlier = [], [] %}
  {% call(check) dqc.attempt_each(checks) %}
    {% do dqc.terms(table, check.metric, check.scope) %}
    {% do wanted.append((check.metric, check.scope)) %}
    {% for baseline in check.baselines %}{% do earlier.append((check.metric, baseline.scopes)) %}{% endfor %}
  {% endcall %}
  {% do dqc.read_history(table, earlier) if earlier %}
  {% set missing, stored = {}, table.stored %}
  {% for metric, scopes in earlier %}
    {% set name = metric.key %}
    {% for scope in scopes if (name, scope['key']) not in missing and scope['dated'] and not stored[(name, scope['key'])] %}
      {% do missing.update({(name, scope.key): (metric, scope)}) %}
    {% endfor %}
  {% endfor %}
  {{ return(dqc.queries(table, wanted + missing.values() | list)) }}
{% endmacro %}


{# A metric that has a query of its own `rides` on a neighbour's where that answers it too. #}
{% macro mark_riders(checks, clocks) %}
  {% set scanned, grouped = {}, [] %}
  {% for check in checks if check.metric.name not in ('table_not_empty', 'custom_sql', 'schema') %}
    {% set metric = check.metric %}
    {% do scanned.update({check.scope.where: true}) %}
    {% do grouped.append((metric.columns, metric.filter)) if metric.name == 'group_row_count' and not metric.compared %}
  {% endfor %}
  {% for check in checks %}
    {% set metric = check.metric %}
    {% if (metric.columns, metric.filter) in grouped
          or (metric.name == 'table_not_empty' and (check.scope.where in scanned or clocks | length > 1 or check.scope.grain == 'hour')) %}
      {% do metric.update({'rides': true}) %}
    {% endif %}
  {% endfor %}
{% endmacro %}
