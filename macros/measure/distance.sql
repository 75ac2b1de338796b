{# How far a column's distribution is from a baseline's. The warehouse does all of it, so no value leaves it. #}

{# p and q are a category's shares now and in the baseline; c and b its rows, of ct and bt. #}
{% macro distances() %}
  {% set p, q = 'case when c = 0 then 0.0001 else p end', 'case when b = 0 then 0.0001 else q end' %}
  {{ return({
    'psi': {'sql': 'sum((' ~ p ~ ' - ' ~ q ~ ') * ln(' ~ p ~ ' / ' ~ q ~ '))', 'orange': 0.1, 'red': 0.25},
    'jensen_shannon': {'sql': 'sqrt(abs(sum(case when c = 0 then 0 else p * ln(2 * p / (p + q)) end'
                              ~ ' + case when b = 0 then 0 else q * ln(2 * q / (p + q)) end)) / ln(4))', 'orange': 0.1, 'red': 0.2},
    'total_variation': {'sql': 'sum(abs(p - q)) / 2', 'orange': 0.1, 'red': 0.2},
    'l_infinity': {'sql': 'max(abs(p - q))', 'orange': 0.1, 'red': 0.2},
    'chi_squared': {'sql': 'sum((p - q) * (p - q) * ct * bt / (c + b))'},
    'kolmogorov_smirnov': {'sql': 'max(abs(p - q))', 'cumulative': true, 'orange': 0.1, 'red': 0.2},
    'wasserstein': {'sql': 'sum(abs(p - q) * coalesce(gap, 0))', 'cumulative': true}
  }) }}
{% endmacro %}


{# A cumulative distribution has no place for NaN. #}
{% macro drift_guard_terms(terms, table, metric, scope, filter) %}
  {% set column = metric.columns[0] %}
  {% if dqc.distances()[metric.args.method].cumulative %}
    {% do dqc.require_kind(metric.args.method, column, ['integer', 'decimal', 'float'], 'the column_name') %}
    {% do dqc.guard_terms(terms, table, metric, scope, filter) %}
  {% endif %}
{% endmacro %}


{# One row: the distance, and the rows that it was taken from on each side. #}
{% macro distance_query(table, metric, scope, earlier) %}
  {% set real, column, args = dqc.dialect().real, metric.columns[0], metric.args %}
  {% set method = dqc.distances()[args.method] %}
  {% set numeric = column.kind in ('integer', 'decimal', 'float') or (column.kind is none and (method.cumulative or 'bins' in args)) %}
  {% set value, bins = column.sql if numeric and not column.kind else column.exact, args.get('bins', 10) %}
  {% if column.reading.nan %}{% set value = 'case when not (' ~ column.reading.nan.replace('%s', column.sql) ~ ') then ' ~ value ~ ' end' %}{% endif %}
  {% set bounded = 'least(greatest(' ~ real % 'v' ~ ', -1e150), 1e150)' %}
  {% set now, before = dqc.all_of(scope.where, dqc.expand_time(metric.filter, scope.clock)), [] %}
  {% for each in earlier %}{% do before.append('(' ~ dqc.all_of(each.where, dqc.expand_time(metric.filter, each.clock)) ~ ')') %}{% endfor %}
  {% set scopes = [scope] + earlier %}
  {% set counts -%}
    select {{ value }} as v, {{ real % ('count(' ~ dqc.only(now, 1) ~ ')') }} as c, {{ real % ('count(' ~ dqc.only(before | join(' or '), 1) ~ ')') }} as b
    from {{ dqc.rows_of(table, scopes) }} where ({{ dqc.any_of(scopes) }}){{ ' and ' ~ value ~ ' is not null' if method.cumulative }}
    group by {{ value }}
  {%- endset %}
  {% set counts = 'select v, c, b from (' ~ counts ~ ') dqc_values where c + b > 0' %}
  {% set categories -%}
    {%- if method.cumulative -%}
      select sum(c) {{ dqc.running() }} as c, sum(b) {{ dqc.running() }} as b, sum(c) over () as ct, sum(b) over () as bt,
        {#- Hive 4 fails on `lead` of an expression. #}
        min({{ bounded }}) over (order by v rows between 1 following and 1 following) - {{ bounded }} as gap
      from ({{ counts }}) dqc_counts
    {%- else -%}
      select c, b, sum(c) over () as ct, sum(b) over () as bt, 0 as gap from (
      {%- if numeric %}
        {{ dqc.binned(counts, bins) }}
      {%- else %}{{ counts }}{% endif -%}
      ) dqc_categories
    {%- endif -%}
  {%- endset %}
  {{ return('select ' ~ method.sql ~ ' as ' ~ args.method ~ ', max(ct) as rows_now, max(bt) as rows_before from (\n'
            ~ 'select c, b, ct, bt, gap, c / greatest(ct, 1) as p, b / greatest(bt, 1) as q from (\n' ~ categories ~ ') dqc_totals) dqc_shares') }}
{% endmacro %}


{% macro running() %}over (order by v rows between unbounded preceding and current row){% endmacro %}


{# From the counts of each number to those of bins that hold equal shares of the baseline.
   - NULL has a bin of its own. So has a value that fills one, and each value of a number with few: that is a code.
   - So have the values below the baseline's range, and above it, unless they are as few as chance would put there. #}
{% macro binned(counts, bins) -%}
  {%- set known = 'case when v is null then 0 else b end' -%}
  select sum(c) as c, sum(b) as b from (
    select c, b, case when v is null then null
                      when kinds <= {{ 2 * bins }} then place
                      when upto = 0 and below * total > 10 * ct then -1
                      when upto - b = total and above * total > 10 * ct then {{ bins }}
                      else least(floor((upto - b) * {{ bins }} / total), {{ bins - 1 }}) + case when b * {{ bins }} >= total then 0.5 else 0 end
                 end as dqc_bin
    from (select v, c, b, upto, place, total, kinds, sum(c) over () as ct,
            sum(case when v is not null and upto = 0 then c else 0 end) over () as below,
            sum(case when v is not null and upto - b = total then c else 0 end) over () as above
          from (select v, c, b, sum({{ known }}) {{ dqc.running() }} as upto, count(*) {{ dqc.running() }} as place,
                  sum({{ known }}) over () as total, sum(case when v is not null and b > 0 then 1 else 0 end) over () as kinds
                from ({{ counts }}) dqc_counts) dqc_ranked) dqc_ends) dqc_binned
  group by dqc_bin
{%- endmacro %}
