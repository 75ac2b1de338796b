{# The test node that the runner gives each table, in place of one for each rule. It hands over the row that each
   rule would compile to under `dbt test`, and fails if one of them holds back the models below. Any other finding warns. #}

{% macro judge_group() %}
  {% set job, rules, clocks = dqc_runner.job, [], [] %}
  {% for id in job.groups[model.unique_id] %}{% do rules.append(dqc.rules().by_node[id]) %}{% endfor %}
  {% for date in job.dates %}{% do clocks.append(dqc.clock(date.bizdate, none)) %}{% endfor %}
  {# Later dates come along only if the rules render without asking for the date. #}
  {% if clocks %}
    {% call(rule) dqc.attempt_each(rules) %}
      {% set args = dqc.checks(rule, clocks[0])[0].args %}
      {% do dqc.table(args.to_id, describe=false) if 'to_id' in args %}
    {% endcall %}
    {% do dqc.setting('dqc_before_scan', none) %}
  {% endif %}
  {% set clocks = clocks if clocks and not dqc_runner.read_date(model.unique_id) else [dqc.run_clock()] %}
  {% do dqc.share_scans(model.unique_id, rules, clocks) %}

  {% set rows, found, holding = [], [], [] %}
  {% for rule in rules %}
    {% for clock in clocks %}
      {% set row = {'node': rule.node.unique_id, 'date': loop.index0} %}
      {% call dqc.attempt_with_words(row) %}{% do row.update(dqc.as_row(rule, dqc.judged(rule, clock))) %}{% endcall %}
      {% do dqc.note_error(rule, clock, row.error) if 'error' in row %}
      {% do rows.append(row) %}
      {% do found.append(row) if loop.first and row.get('level', 2) %}
      {% do holding.append(rule) if loop.first and row.get('level', 2) == 2 and row.node in job.holding %}
    {% endfor %}
  {% endfor %}
  {% do job.rows.update({model.unique_id: rows}) %}
  {% do log('dqc_found ' ~ tojson(found), info=true) if found %}
  {{ return('select ' ~ (2 if holding else 1 if found else 0) ~ ' as dqc_level') }}
{% endmacro %}
