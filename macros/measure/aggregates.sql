{# Metrics that are aggregates of columns. #}

{% macro only(filter, sql) %}
  {{ return('case when ' ~ filter ~ ' then ' ~ sql ~ ' end' if filter and filter != '1 = 1' else sql) }}
{% endmacro %}


{% macro all_of() %}
  {{ return(varargs | select | reject('eq', '1 = 1') | join(' and ') or '1 = 1') }}
{% endmacro %}


{% macro has_key(columns) %}
  {{ return(columns | map(attribute='sql') | join(' is not null and ') ~ ' is not null') }}
{% endmacro %}


{% macro aggregate_term(name, table, metric, scope, filter) %}
  {% if name == 'of' %}{{ return(('scan', 'count(' ~ (dqc.only(filter, 1) if filter else '*') ~ ')')) }}{% endif %}
  {% set dialect, columns = table.dialect, metric.columns %}
  {% if name == 'bad' %}
    {{ return(('scan', 'count(' ~ dqc.only(dqc.all_of(filter, dqc.bad_row(metric, scope)), 1) ~ ')')) }}
  {% elif name == 'distinct' and metric.get('rides') %}
    {{ return(('grouped', dqc.group_query(table, columns, filter, false))) }}
  {% elif name == 'distinct' and dialect.bit_set and table.columns and not filter and columns | map(attribute='kind') | list == ['integer']
         and not columns[0].reading.capacity %}
    {# Ids are mostly dense, so 64 neighbours share one word of bits, and the hash table is that much smaller. #}
    {% set column = columns[0].sql %}
    {{ return(('grouped', 'select dqc_tag, sum(bit_count(dqc_value)) as distinct_keys from ('
                          ~ dqc.groups([dialect.bit_word % column], dialect.bit_set % column, none) ~ ') dqc_words group by dqc_tag')) }}
  {% elif name == 'distinct' %}
    {% set parts = columns | map(attribute='exact') | list %}
    {% set listed = ([dqc.only(filter, parts[0])] + parts[1:]) | join(', ') %}
    {{ return(('scan' if dialect.distinct_shares_scan else 'key ' ~ parts | sort | join(', '),
               'count(distinct ' ~ listed ~ ')' if parts | length == 1
               else dialect.distinct_of_several % {'columns': listed, 'present': dqc.all_of(filter, dqc.has_key(columns))})) }}
  {% elif name == 'present' and columns | length > 1 %}
    {{ return(('scan', 'count(' ~ dqc.only(dqc.all_of(filter, dqc.has_key(columns)), 1) ~ ')')) }}
  {% endif %}
  {% set column, reading = columns[0], columns[0].reading %}
  {% if name in ('sum', 'stddev') %}
    {# Values that would fail the query are left out here, and reported by `number_fault`. #}
    {% set limit = dqc.capacity(column, name) if reading.raises or name == 'stddev' else none %}
    {% set fits = limit and dialect.real % column.sql ~ ' between %.0e and %.0e' % (limit / -1000, limit / 1000) %}
    {% set value = dqc.only(dqc.all_of(filter, fits), (reading.addend if name == 'sum' else dialect.real) % column.sql) %}
    {{ return(('scan', 'sum(' ~ value ~ ')' if name == 'sum' else dqc.only('count(' ~ value ~ ') > 1', 'stddev_samp(' ~ value ~ ')'))) }}
  {% endif %}
  {% set value = dqc.only(dqc.all_of(filter, reading.nan.replace('%s', column.sql)), 1) if name == 'nans' else dqc.only(filter, column.sql) %}
  {{ return(('scan', ('count' if name in ('present', 'nans') else name) ~ '(' ~ value ~ ')')) }}
{% endmacro %}


{# The size at which a `sum` or a `stddev` of the column overflows, if it can. #}
{% macro capacity(column, arithmetic) %}
  {{ return(column.reading.get('capacity') if arithmetic == 'sum' else 1e150 if arithmetic and column.kind == 'float' else none) }}
{% endmacro %}


{# What shows whether an aggregate of numbers can be trusted. #}
{% macro guard_terms(terms, table, metric, scope, filter) %}
  {% set column = metric.columns[0] %}
  {% for name in (['nans'] if column.reading.nan else []) + (['min', 'max', 'present'] if dqc.capacity(column, metric.adds) else []) %}
    {% do terms.update({name: dqc.aggregate_term(name, table, metric, scope, filter)}) %}
  {% endfor %}
{% endmacro %}


{# Why it cannot, or none. #}
{% macro number_fault(got, metric) %}
  {% set column = metric.columns[0] %}
  {% set capacity = dqc.capacity(column, metric.adds) %}
  {% if got.get('nans') | int %}{{ return(column.name ~ ' is NaN in ' ~ got.nans ~ ' of its rows. Mend those, or leave them out with `filter`') }}{% endif %}
  {% for end in (got.min, got.max) if capacity and end is not none and not (end | float | abs * [got.present | int, 1000] | max < capacity) %}
    {{ return(column.name ~ ' holds ' ~ end ~ ', which is too large to add up. Leave such rows out with `filter`, or scale them in column_name') }}
  {% endfor %}
  {{ return(none) }}
{% endmacro %}


{# The two middle values are fetched and averaged here, because engines round or approximate their own median. #}
{% macro median_terms(terms, table, metric, scope, filter) %}
  {% set dialect, column = dqc.dialect(), metric.columns[0].sql %}
  {% if dialect.middles %}
    {% set value = {'value': dqc.only(filter, column)} %}
    {% do terms.update({'low': ('scan', dialect.middles[0] % value), 'high': ('scan', dialect.middles[1] % value)}) %}
  {% else %}
    {% set sql -%}
      select dqc_tag, {{ dialect.text % 'min(dqc_value)' }} as low_middle, {{ dialect.text % 'max(dqc_value)' }} as high_middle
      from (select dqc_tag, dqc_value, dqc_rows,
              sum(dqc_rows) over (partition by dqc_tag order by dqc_value) as dqc_upto,
              sum(dqc_rows) over (partition by dqc_tag) as dqc_total
            from ({{ dqc.groups([column], column, dqc.all_of(filter, column ~ ' is not null')) }}) dqc_groups) dqc_ranked
      where 2 * dqc_upto >= dqc_total and 2 * (dqc_upto - dqc_rows) <= dqc_total
      group by dqc_tag
    {%- endset %}
    {% do terms.update({'middles': ('grouped', sql)}) %}
  {% endif %}
{% endmacro %}


{% macro median_value(seen, got, table, metric, scope) %}
  {% set low, high = (got.low, got.high) if 'low' in got else got.middles[0] if got.middles else (none, none) %}
  {% set middles = [dqc.number_in(metric.columns[0], low), dqc.number_in(metric.columns[0], high)] %}
  {% do seen.update({'value': dqc.mean(middles) if none not in middles else none}) %}
{% endmacro %}


{# A partition that is scanned anyway has its rows counted; otherwise the first row is enough. #}
{% macro any_row_terms(terms, table, metric, scope, filter) %}
  {% if not metric.compared and not metric.get('rides') %}
    {% do terms.clear() %}
    {% for name, predicate in [('any', none), ('kept', filter)] %}
      {% do terms.update({name: ('alone', 'select 1 as found from ' ~ dqc.rows_of(table, [scope])
                                       ~ ' where ' ~ dqc.all_of(scope.where, predicate) ~ ' limit 1')}) %}
    {% endfor %}
  {% endif %}
{% endmacro %}


{% macro any_row_value(seen, got, table, metric, scope) %}
  {% do seen.update({'rows': got.any | length, 'of': got.kept | length}) if 'any' in got %}
  {% do seen.update({'value': [1 if seen.of else 0, 1]}) %}
{% endmacro %}


{% macro size_terms(terms, table, metric, scope, filter) %}
  {% if filter or not table.relation %}
    {% do dqc.fail('table_size is of stored files, so it takes no filter and no ephemeral model. Use row_count instead.') %}
  {% endif %}
{% endmacro %}


{% macro size_value(seen, got, table, metric, scope) %}
  {% set size = adapter.dispatch('stored_size', 'dqc')(table, scope) %}
  {% if size.bytes is none %}{% do dqc.fail(table.name ~ ' has no stored size: it is a view. Use row_count instead.') %}{% endif %}
  {% do seen.update({'value': dqc.number(size.bytes), 'whole': size.whole}) %}
{% endmacro %}
