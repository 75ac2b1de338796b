{# The business date. A table's first build also takes every day before it. #}
{% macro days_to_build() -%}
  dt {{ '=' if is_incremental() else '<=' }} '{{ dqc.time("$[yyyymmdd-1]") }}'
{%- endmacro %}
