{# Metrics that count bad rows: the predicate that a bad row meets, and the query that finds those rows. #}

{% macro bad_row(metric, scope) %}
  {{ return('(' ~ dqc['bad_' ~ metric.name](metric.columns | first, metric.args, scope.clock) ~ ')') }}
{% endmacro %}


{% macro bad_null_count(column, args, clock) %}
  {{ return(column.sql ~ ' is null') }}
{% endmacro %}


{% macro bad_blank_count(column, args, clock) %}
  {% set dialect, blanks = dqc.dialect(), [column.sql ~ ' is null'] %}
  {% do blanks.append(dialect.length % (dialect.trim % column.text) ~ ' = 0') if column.kind in ('text', none) %}
  {% do blanks.append(column.reading.nan.replace('%s', column.sql)) if column.reading.nan %}
  {{ return(blanks | join(' or ')) }}
{% endmacro %}


{# A NULL in the list would make `not in` never true. #}
{% macro bad_allowed_values(column, args, clock) %}
  {% set values = args['values'] | reject('none') | list %}
  {% set literals = [] %}
  {% for value in values %}{% do literals.append(dqc.literal(column, value)) %}{% endfor %}
  {% if values and column.reading.narrow %}
    {% set times = [] %}
    {% for value in values %}{% do times.append(dqc.micros(dqc.read_time(value))) %}{% endfor %}
    {{ return(dqc.time_of(column).micros ~ ' not in (' ~ times | join(', ') ~ ')') }}
  {% endif %}
  {{ return((column.exact if column.kind or values | select('string') | list else column.sql)
            ~ ' not in (' ~ literals | join(', ') ~ ')' if values else column.sql ~ ' is not null') }}
{% endmacro %}


{% macro bad_value_range(column, args, clock) %}
  {% set bounds, sides = dqc.bounds(args, clock), [] %}
  {% set time = dqc.time_of(column) if dqc.holds_times(column, bounds) else none %}
  {% for operator, bound in bounds.items() %}
    {% if column.kind == 'text' and bound is number %}
      {% do dqc.fail(column.name ~ ' is ' ~ column.type ~ ", where '10' is below '9'. Cast it in column_name, or quote the bounds to compare text.") %}
    {% endif %}
    {% do sides.append(time.micros ~ operator ~ dqc.time_bound(time, bound) if time
                       else (column.exact if column.kind in ('text', 'instant') else column.reading.get('ordered', '%s') % column.sql) ~ operator
                            ~ dqc.literal(column, dqc.held_bound(column, bound, operator == ' < '))) %}
  {% endfor %}
  {% do sides.append(column.reading.nan.replace('%s', column.sql)) if column.reading.nan %}
  {{ return(sides | join(' or ')) }}
{% endmacro %}


{# A bound that is finer than the column, moved inwards to a value that it can hold. A date is its midnight. #}
{% macro held_bound(column, bound, is_min) %}
  {% set moment = dqc.read_time(bound) if column.kind == 'date' else none %}
  {% if moment %}
    {{ return(moment.date() + modules.datetime.timedelta(days=1 if is_min and moment.time() != moment.min.time() else 0)) }}
  {% endif %}
  {% set scale = 0 if column.kind == 'integer' else column.reading.get('scale') %}
  {% set exact = dqc.number(bound) if scale is not none else none %}
  {% if not exact or exact[1] <= 10 ** scale %}{{ return(bound) }}{% endif %}
  {{ return(((exact[0] * 10 ** scale + (exact[1] - 1) * is_min) // exact[1]) ~ 'e-' ~ scale) }}
{% endmacro %}


{# Each bound, by the operator that a bad value meets. #}
{% macro bounds(args, clock) %}
  {% set bounds = {} %}
  {% for name, operator in [('min', ' < '), ('max', ' > ')] if name in args %}
    {% do bounds.update({operator: dqc.expand_time(args[name], clock) if args[name] is string else args[name]}) %}
  {% endfor %}
  {{ return(bounds) }}
{% endmacro %}


{# Whether a range reads the column's `micros`. Text and numbers are times if all the bounds are, and not in digits alone. #}
{% macro holds_times(column, bounds) %}
  {% if column.kind not in ('text', 'integer', 'decimal', 'float') and not column.reading.narrow %}{{ return(false) }}{% endif %}
  {% for bound in bounds.values() if (dqc.number(bound) and not column.reading.narrow) or not dqc.read_time(bound) %}{{ return(false) }}{% endfor %}
  {{ return(true) }}
{% endmacro %}


{% macro range_guard_terms(terms, table, metric, scope, filter) %}
  {% set column = metric.columns[0] %}
  {% if (column.reading.unreadable and not column.reading.endless) or dqc.holds_times(column, dqc.bounds(metric.args, scope.clock)) %}
    {% set time = dqc.time_of(column) %}
    {% do terms.update({'unread': dqc.unread_term(column, time, filter)}) if time.unreadable %}
  {% endif %}
{% endmacro %}


{% macro bad_length_range(column, args, clock) %}
  {{ return(dqc.bad_value_range(dqc.typed_column('a length', dqc.dialect().length % column.text, 'integer'), args, clock)) }}
{% endmacro %}


{% macro bad_pattern(column, args, clock) %}
  {{ return('not ' ~ dqc.matches(column.text, dqc.formats()[args['format']] if 'format' in args else args.regex | string)) }}
{% endmacro %}


{% macro bad_expression(column, args, clock) %}
  {{ return('case when ' ~ dqc.bracket(dqc.expand_time(args.sql, clock)) ~ ' then 0 else 1 end = 1') }}
{% endmacro %}


{# Written in the part of regex syntax that RE2, Java, PCRE, ICU and PostgreSQL read alike. #}
{% macro formats() %}
  {% set octet = '(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])' %}
  {{ return({
    'email': "[A-Za-z0-9_%+'-]+(?:[.][A-Za-z0-9_%+'-]+)*@(?:[A-Za-z0-9-]+[.])+[A-Za-z]{2,}",
    'date': dqc.real_date('-', '-'),
    'number': '[+-]?(?:[0-9]+(?:[.][0-9]*)?|[.][0-9]+)(?:[eE][+-]?[0-9]+)?',
    'currency': '-?[$¥￥€£]?(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]+)(?:[.][0-9]{1,2})?',
    'uuid': '[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}',
    'ipv4': octet ~ '(?:[.]' ~ octet ~ '){3}',
    'cn_mobile': '(?:[+]?86[- ]?)?1[3-9][0-9]{9}',
    'cn_landline': '(?:0[0-9]{2,3}-?)?[2-9][0-9]{6,7}(?:-[0-9]{1,6})?',
    'cn_id_card': '[1-9][0-9]{5}' ~ dqc.real_date('', '') ~ '[0-9]{3}[0-9Xx]'
  }) }}
{% endmacro %}


{# For a metric that has no bad rows of its own, the rows that it measured. #}
{% macro finder(table, metric, scope) %}
  {% set filter = dqc.expand_time(metric.filter, scope.clock) %}
  {% if metric.name == 'schema' %}{{ return(none) }}{% endif %}
  {% if metric.name == 'relationship' %}{{ return(dqc.orphans(table, metric, scope, filter, 'dqc_child.*')) }}{% endif %}
  {% if metric.name == 'custom_sql' %}{{ return(dqc.custom_query(table, metric, scope, filter)) }}{% endif %}
  {% set keyed = metric.name in ('duplicate_count', 'primary_key') %}
  {% set rows = ' from ' ~ dqc.rows_of(table, [scope]) ~ ' where '
                ~ dqc.all_of(scope.where, filter, dqc.bad_row(metric, scope) if 'bad_' ~ metric.name in dqc) %}
  {% if not keyed %}{{ return('select *' ~ rows) }}{% endif %}
  {% set present = dqc.has_key(metric.columns) %}
  {{ return('select * from (select *, count(*) over (partition by ' ~ metric.columns | map(attribute='exact') | join(', ')
            ~ ') as dqc_copies' ~ rows ~ ') dqc_keyed where dqc_copies > 1 '
            ~ ('and ' ~ present if metric.name == 'duplicate_count' else 'or not (' ~ present ~ ')')) }}
{% endmacro %}
