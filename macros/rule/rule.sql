{# What every generic test calls. A rule is judged here, in Jinja, and compiles to a constant row that
   gives dbt its status and carries the result to the runner. #}

{% macro rule(template, kwargs) %}
  {# Called by a computed name, so that dbt does not load every run-time macro for each rule that it parses. #}
  {{ return(dqc['judge_as_test'](template) if execute else dqc.declare(template, kwargs)) }}
{% endmacro %}


{% macro judge_as_test(template) %}
  {% set rules = dqc.rules() %}
  {% set rule = rules.by_node.get(model.unique_id) %}
  {% if not rule %}
    {% do dqc.fail('dqc.' ~ template ~ ' clashes with another generic test named ' ~ template
                   ~ ', which dbt parses in its place. Rename the other test.') %}
  {% endif %}
  {% do dqc.blame(rule.id) %}
  {% set clock = dqc.run_clock() %}
  {% if flags.WHICH not in ('test', 'build', 'retry') %}{{ return(dqc.standalone(rule, clock)) }}{% endif %}

  {% if invocation_args_dict.get('empty') %}
    {% set report = dqc.report(clock, none, [{'verdict': 'skipped', 'message': 'not checked under --empty'}]) %}
  {% else %}
    {% set group = (rule.table_id, model.package_name) %}
    {% if group not in dqc.memo('scanned') %}
      {# `retry` has no selection. Under `build`, a sibling's second parent may not exist yet.
         Another package's rule has vars of its own. #}
      {% set selected, siblings = dqc.memo('selected'), [] %}
      {% do selected.update({}.fromkeys(selected_resources)) if not selected %}
      {% for sibling in rules.by_table[rule.table_id] if (not selected or sibling.node.unique_id in selected)
          and sibling.node.package_name == model.package_name and (sibling.node.depends_on.nodes | length == 1 or sibling is sameas rule) %}
        {% do siblings.append(sibling) %}
      {% endfor %}
      {% do dqc.share_scans(group, siblings, [clock]) %}
    {% endif %}
    {% set report = dqc.judged(rule, clock) %}
  {% endif %}
  {{ return(dqc.as_row(rule, report).sql) }}
{% endmacro %}


{# {level, sql}: 0 is a pass, and 2 is red. #}
{% macro as_row(rule, report) %}
  {% set worst = report.results[0] if report.results | length == 1 else dqc.worst(report.results) %}
  {% if worst.verdict != 'pass' %}
    {% do log('dqc ' ~ worst.verdict ~ ': ' ~ rule.id ~ (' [' ~ worst.partition ~ ']' if worst.partition else '') ~ ': ' ~ worst.message, info=true) %}
  {% endif %}
  {% set level = {'pass': 0, 'red': 2}.get(worst.verdict, 1) %}
  {% set json = tojson(report).replace("'", '\\u0027').replace(';', '\\u003b').replace('$', '\\u0024') %}
  {{ return({'level': level, 'sql': 'select ' ~ level ~ " as dqc_level, '" ~ worst.verdict ~ "' as dqc_verdict, '" ~ json ~ "' as dqc_result"}) }}
{% endmacro %}


{% macro judged(rule, clock) %}
  {% set audited = dqc.memo('audited').get(rule.node.unique_id) %}
  {% if audited %}{{ return(dict(audited, earlier=none)) }}{% endif %}
  {% set checks, results = dqc.checks(rule, clock), [] %}
  {% do dqc.observe(checks[0].table, checks[0].metric, checks | map(attribute='scope') | list) if checks | length > 1 %}
  {% for check in checks %}{% do results.append(dqc.result(check)) %}{% endfor %}
  {{ return(dqc.report(clock, checks[0].scope.grain if checks[0].scope.dated else none, results)) }}
{% endmacro %}


{% macro report(clock, grain, results) %}
  {% set whole = [] %}
  {% for result in results %}
    {% do whole.append(dict({'partition': none, 'period': none, 'value': none, 'limit': none, 'baselines': [], 'bands': {},
                             'empty': false, 'query': none}, **result)) %}
  {% endfor %}
  {{ return({'target': target.name, 'bizdate': clock.bizdate, 'cyctime': clock.cyctime, 'grain': grain, 'results': whole}) }}
{% endmacro %}
