{# A user's own query, with its placeholders filled in. #}

{% macro custom_query(table, metric, scope, filter) %}
  {% set args, rows = metric.args, dqc.rows_of(table, []) %}
  {% set known = {'table': rows, 'table_1': rows, 'partition': '(' ~ dqc.all_of(scope.where, filter) ~ ')'} %}
  {% for column in metric.columns %}
    {% do known.update({'table_1.column_' ~ loop.index: column.written}) %}
    {% do known.setdefault('column', column.written) %}
  {% endfor %}
  {% if 'to' in args %}
    {% set other = dqc.table(args.to_id, describe=false) %}
    {% do known.update({'table_2': dqc.rows_of(other, [])}) %}
    {% for field in ([args.field] if args.field is string else args.field or []) %}
      {% do known.update({'table_2.column_' ~ loop.index: dqc.column_of(other, field).written}) %}
    {% endfor %}
  {% endif %}
  {% set params = {} %}
  {% for each in args.params or [] %}
    {% do params.update({each: args.params[each]} if args.params is mapping else {'param_' ~ loop.index: each}) %}
  {% endfor %}

  {% set names = [] %}
  {% for name in known | list + params | list %}{% do names.append(modules.re.escape(name)) %}{% endfor %}
  {% set pieces, written = [], modules.re.split('[$][{] *(' ~ names | join('|') ~ ') *[}]', args.sql) %}
  {% for piece in written %}
    {% if loop.index is odd %}
      {% do pieces.append(dqc.expand_time(piece, scope.clock)) %}
    {% elif piece not in params %}
      {% do pieces.append(known[piece]) %}
    {% else %}
      {# Inside quotes a parameter is text, and a list is a list of literals; elsewhere it is SQL. #}
      {% set value, items = params[piece], [] %}
      {% set listed = value is iterable and value is not string %}
      {% for item in (value if listed else []) %}{% do items.append(item if item is number else dqc.string(item)) %}{% endfor %}
      {% set text = items | join(', ') if listed else dqc.expand_time(value | string, scope.clock) %}
      {% do pieces.append(dqc.string(text)[1:-1] if (written[:loop.index0] | join).count("'") is odd else text) %}
    {% endif %}
  {% endfor %}
  {{ return((pieces | join).rstrip('; \t\r\n')) }}
{% endmacro %}


{# The query goes by its own condition, so rows are counted only for a share or a baseline. #}
{% macro custom_terms(terms, table, metric, scope, filter) %}
  {% set sql = dqc.custom_query(table, metric, scope, filter) %}
  {% set limits = [metric.args.expect, metric.args.alert_if, metric.args.orange_if] | join %}
  {% do terms.clear() if not metric.compared and '%' not in limits %}
  {# Where the answer may be a float whose digits the driver changes, its type is looked up. #}
  {% set altered = [] %}
  {% for type in (table.columns or {}).values() | unique if dqc.reading_of(type).altered %}{% do altered.append(type) %}{% endfor %}
  {% set columns = dqc.subquery_columns(sql) if altered else [] %}
  {% do metric.update({'answer': columns[0]}) if columns | length == 1 and columns[0].reading.single %}
  {% do terms.update({'answer': ('alone', dqc.read_exactly([metric.answer], sql) if metric.answer else sql)}) %}
{% endmacro %}


{% macro custom_value(seen, got, table, metric, scope) %}
  {% if metric.compared and not seen.rows %}{{ return(none) }}{% endif %}
  {% set rows = got.answer %}
  {% set problem = 'no row' if not rows else 'more than one row' if rows | length > 1
                   else rows[0] | length ~ ' columns' if rows[0] | length > 1
                   else 'a value that is not a number' if rows[0][0] is not none and (rows[0][0] is not number or rows[0][0] is boolean)
                   else none %}
  {% if problem %}
    {% do dqc.fail('the query returned ' ~ problem ~ '. It must return one number, such as select count(*) from ...') %}
  {% endif %}
  {% do seen.update({'value': dqc.number_in(metric.answer or {'reading': {}}, rows[0][0])}) %}
{% endmacro %}
