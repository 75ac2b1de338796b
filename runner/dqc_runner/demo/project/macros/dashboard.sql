{# Prints what the dashboard shows for a day: dbt run-operation dashboard --args '{day: 20240501}' #}
{% macro dashboard(day) %}
  {% set views = "select region, sum(page_views) from " ~ ref('rpt_user_info_d') ~ " where dt = '" ~ day ~ "'" %}
  {% for region, count in run_query(views ~ ' group by region order by region') %}
    {% do print('%-10s %6d page views' % (region or 'no region', count)) %}
  {% endfor %}
{% endmacro %}
