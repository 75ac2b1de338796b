{# What `compile` and dbt docs show: the rule in a sentence, and SQL to paste. Nothing is queried. #}

{% macro standalone(rule, clock) %}
  {% set lines, sql = [rule.sentence], [] %}
  {% call dqc.attempt([]) %}
    {% set check = dqc.checks(rule, clock, describe=false)[0] %}
    {% set scope = check.scope %}
    {% do lines.append('It checks ' ~ ('partition ' ~ scope.layout.text ~ ' of ' if scope.label else 'all of ') ~ check.table.name ~ '.') %}
    {% do lines.append('The SQL is for the business date ' ~ clock.bizdate ~ (', as an example.' if clock.example else '.')) if scope.dated %}
    {% do sql.append(dqc.standalone_sql(check)) %}
  {% endcall %}
  {% do lines.insert(2, {'strong': 'It is strong: a breach holds back the models downstream, and alerts.',
                         'weak': 'It is weak: a breach alerts, and holds nothing back.',
                         'info': 'It is for information: a breach is only shown.'}[rule.strength]) %}
  {% do lines.append('It cannot run as written: ' ~ context.dqc_failure) if not sql %}
  {{ return('-- ' ~ (lines | join('\n')).replace(';', ',').splitlines() | join('\n-- ') ~ '\n' ~ (sql or ['select 0 as dqc_level'])[0]) }}
{% endmacro %}


{% macro standalone_sql(check) %}
  {% set table, metric, scope = check.table, check.metric, check.scope %}
  {% if check.judge == 'schema' %}{{ return('select * from ' ~ table.sql ~ ' where 1 = 0') }}{% endif %}
  {% if check.judge == 'drift' %}
    {{ return(dqc.distance_query(table, metric, scope, check.baselines[0].scopes or [scope])) }}
  {% endif %}
  {% set terms = dqc.terms(table, metric, scope) %}
  {% for lane, sql in terms.values() | reverse if lane in ('grouped', 'alone') %}
    {{ return(sql if lane == 'alone' else dqc.sliced(sql, table, [scope])) }}
  {% endfor %}
  {% set cells = [] %}
  {% if metric.kind.value and not metric.kind.terms %}
    {% set formula = [] %}
    {% for word in metric.kind.value.split() %}{% do formula.append(terms[word][1] if word in terms else word.replace('/', '* 1.0 /')) %}{% endfor %}
    {% do cells.append(formula | join(' ') ~ ' as ' ~ metric.name ~ '_value') %}
  {% endif %}
  {% for name, term in terms.items() if name != 'of' and (name in ('rows', 'unread') or not metric.kind.value) %}
    {% do cells.append(term[1] ~ ' as ' ~ {'rows': 'partition_rows'}.get(name, name ~ '_value')) %}
  {% endfor %}
  {{ return('select ' ~ cells | join(',\n  ') ~ '\nfrom ' ~ table.sql ~ ('\nwhere ' ~ scope.where if scope.label else '')) }}
{% endmacro %}
