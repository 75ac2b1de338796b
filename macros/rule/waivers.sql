{# The red and erring results of a report, less those waived in the var dqc_waive or in the runner's ledger. #}
{% macro unwaived(rule, report, table_name) %}
  {% set names, left = dqc.setting('dqc_waive', []), [] %}
  {% set names = names.split(',') | map('trim') | list if names is string else names %}
  {% if rule.id in names or table_name in names %}{{ return([]) }}{% endif %}
  {% set waivers = dqc_runner.job.waivers.get(rule.node.unique_id, []) if dqc_runner is defined else [] %}
  {% for result in report.results if result.verdict in ('red', 'error') %}
    {% set day = (result.period[:10] if report.grain == 'hour' else report.bizdate) or '' %}
    {% set covering = [] %}
    {% for waiver in waivers if waiver.partition in (none, result.partition)
        and (result.empty or not waiver.only_empty) %}
      {% do covering.append(waiver.cyctime == (report.cyctime or result.cyctime) if waiver.cyctime
                            else waiver.first <= day <= waiver.last) %}
    {% endfor %}
    {% do left.append(result) if true not in covering %}
  {% endfor %}
  {{ return(left) }}
{% endmacro %}
