{# The business date. A full refresh also takes every day before it. #}
{% macro days_to_build() -%}
  dt {{ '<=' if should_full_refresh() else '=' }} '{{ dqc.time("$[yyyymmdd-1]") }}'
{%- endmacro %}
