{# Judges many rules for many dates in one operation, without the cost of a dbt test for each. #}

{% macro check_rules(rules=none, bizdates=none, cyctime=none, store=false) %}
  {% do dqc.speak_for_project() %}
  {% set clocks = [] %}
  {% for bizdate in bizdates or ([none] if cyctime else []) %}{% do clocks.append(dqc.clock(bizdate, cyctime)) %}{% endfor %}
  {% set clocks = clocks or [dqc.run_clock()] %}
  {% do dqc.memo('mode').update({'trial': not store}) %}
  {% set index, by_table = dqc.rules(), {} %}
  {% for id in (index.by_node if rules is none else rules) %}
    {% set rule = index.by_node.get(id) or dqc.fail(id ~ ' is not a dqc rule of this project.') %}
    {% do by_table.setdefault(rule.table_id, []).append(rule) %}
  {% endfor %}

  {% do dqc.scan_side_by_side(by_table, clocks) if dqc_side_by_side is defined %}
  {% for table_id, siblings in by_table.items() %}
    {% do dqc.share_scans(table_id, siblings, clocks) %}
    {% set lines = [] %}
    {% for rule in siblings %}
      {% for clock in clocks %}
        {% set reports = [] %}
        {% call dqc.attempt_sql([]) %}{% do reports.append(dqc.judged(rule, clock)) %}{% endcall %}
        {% if not reports %}
          {% set error = {'verdict': 'error', 'message': context.dqc_failure or 'the database refused its query',
                          'partition': context.dqc_partition, 'known': context.dqc_failure is not none} %}
          {% do dqc.note_result(rule, clock, error) %}
          {% do reports.append(dqc.report(clock, none, [error])) %}
        {% endif %}
        {% do lines.append('dqc_result ' ~ tojson(dict(reports[0], node=rule.node.unique_id))) %}
      {% endfor %}
    {% endfor %}
    {% do print(lines | join('\n')) %}
  {% endfor %}
  {% do dqc.write_history() if store %}
{% endmacro %}
