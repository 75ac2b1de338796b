{# Metrics of a model's predictions. The rule's column is the prediction, and `label` is what was true.
   A row with no label yet is left out. A row with no prediction is a fault. #}

{# A predicate: the column has the rule's `positive` value. #}
{% macro is_positive(column, args) %}
  {% if column.kind == 'text' and 'positive' not in args %}
    {% do dqc.fail(column.name ~ ' is text. Say which value is the positive class, such as positive: fraud.') %}
  {% endif %}
  {% set value = args.get('positive', 1) %}
  {% set value = value if value not in (0, 1) else value == 1 if column.kind == 'boolean' else value | int %}
  {{ return('(' ~ column.exact ~ ' = ' ~ dqc.literal(column, value) ~ ')' if column.kind
            else '(' ~ column.sql ~ ' = ' ~ dqc.literal(column, value) ~ ')') }}
{% endmacro %}


{% macro label_of(table, metric) %}
  {% set label = dqc.column_of(table, metric.args.label) %}
  {% do dqc.require_kind(metric.name, label, metric.kind.kinds, '`label`') %}
  {{ return(label) }}
{% endmacro %}


{% macro count_where(filter, predicate) %}
  {{ return('count(' ~ dqc.only(dqc.all_of(filter, predicate), 1) ~ ')') }}
{% endmacro %}


{# Counts the rows that cannot be judged: those with no prediction, and those with a score where a class is needed. #}
{% macro prediction_guards(terms, metric, rows, is_class=true) %}
  {% set guess = metric.columns[0] %}
  {% do terms.update(unpredicted=('scan', dqc.count_where(rows, guess.sql ~ ' is null'))) %}
  {% if is_class and guess.kind in ('float', 'decimal') %}
    {% do terms.update(scores=('scan', dqc.count_where(rows, '%s - floor(%s) > 0' % (guess.sql, guess.sql)))) %}
  {% endif %}
{% endmacro %}


{% macro set_prediction_value(seen, got, metric, top, bottom, lacking) %}
  {% set name = metric.columns[0].name %}
  {% if got.get('scores') | int %}
    {% do seen.update(error='%s holds scores, not classes. Give a threshold: column_name: "%s >= 0.5".'
        % (name, name)) %}
  {% elif got.unpredicted | int %}
    {% do seen.update(fault='%s is NULL in %s of its rows. Mend those, or leave them out with `filter`'
        % (name, got.unpredicted)) %}
  {% elif not bottom %}
    {% do seen.update(fault=lacking) %}
  {% else %}
    {% do seen.update(value=top and [top[0], top[1] * bottom]) %}
  {% endif %}
{% endmacro %}


{% macro accuracy_terms(terms, table, metric, scope, filter) %}
  {% set guess, label = metric.columns[0], dqc.label_of(table, metric) %}
  {% set rows, sides = dqc.all_of(filter, label.sql ~ ' is not null'), [] %}
  {% for column in (guess, label) %}
    {% set as_number = column.kind == 'boolean' and guess.kind != label.kind %}
    {% do sides.append(dqc.typed_column(column.name, '(case when %s then 1 else 0 end)' % column.sql, 'int')
                       if as_number else column) %}
  {% endfor %}
  {% do terms.update(top=('scan', dqc.count_where(rows, dqc.comparable(*sides) | join(' = '))),
                     labelled=('scan', dqc.count_where(rows, none))) %}
  {% do dqc.prediction_guards(terms, metric, rows) %}
{% endmacro %}


{% macro absolute_error_terms(terms, table, metric, scope, filter) %}
  {% set real, label = table.dialect.real, dqc.label_of(table, metric) %}
  {% set rows = dqc.all_of(filter, label.sql ~ ' is not null') %}
  {% set error = 'abs(%s - %s)' % (real % metric.columns[0].sql, real % label.sql) %}
  {% do terms.update(top=('scan', 'sum(' ~ dqc.only(rows, error) ~ ')'),
      labelled=('scan', dqc.count_where(rows, none))) %}
  {% do dqc.prediction_guards(terms, metric, rows, is_class=false) %}
{% endmacro %}


{% macro per_labelled_row(seen, got, table, metric, scope) %}
  {% do dqc.set_prediction_value(seen, got, metric, dqc.number(got.top), got.labelled | int, 'no row has a label') %}
{% endmacro %}


{% macro hit_terms(terms, table, metric, scope, filter) %}
  {% set label = dqc.label_of(table, metric) %}
  {% set rows = dqc.all_of(filter, label.sql ~ ' is not null') %}
  {% set predicted, actual = dqc.is_positive(metric.columns[0], metric.args), dqc.is_positive(label, metric.args) %}
  {% for name, predicate in [('predicted', predicted), ('actual', actual), ('hits', predicted ~ ' and ' ~ actual)] %}
    {% do terms.update({name: ('scan', dqc.count_where(rows, predicate))}) %}
  {% endfor %}
  {% do dqc.prediction_guards(terms, metric, rows) %}
{% endmacro %}


{# True positives against the mean of the entry's `out_of`: predicted positives, actual ones, or for F1 both. #}
{% macro hit_rate(seen, got, table, metric, scope) %}
  {% set names = metric.kind.out_of %}
  {% set total = got.items() | selectattr(0, 'in', names) | map('last') | map('int') | sum %}
  {% do dqc.set_prediction_value(seen, got, metric, [got.hits | int * names | length, 1], total,
                                 'there is no ' ~ names | join(' or ') ~ ' positive') %}
{% endmacro %}


{# Each measure compares the groups' shares of positive predictions: among all rows, actual positives or negatives. #}
{% macro fairness_terms(terms, table, metric, scope, filter) %}
  {% set args, among = metric.args, none %}
  {% if args.measure != 'statistical_parity' %}
    {% set actual = dqc.is_positive(dqc.label_of(table, metric), args) %}
    {% set among = actual if args.measure == 'equal_opportunity' else 'not ' ~ actual %}
  {% endif %}
  {% set rows, group = dqc.all_of(filter, among), dqc.column_of(table, args.by) %}
  {% do dqc.require_kind(metric.name, group, none, '`by`') %}
  {% set predicted = dqc.is_positive(metric.columns[0], args) %}
  {% set groups = dqc.groups([group.exact], 'min(%s)' % group.text, rows,
      ', %s as dqc_hits' % dqc.count_where(none, predicted)) %}
  {% do terms.update(predicted=('scan', dqc.count_where(filter, predicted)), groups=('grouped',
      'select dqc_tag, dqc_value, dqc_rows, dqc_hits from (' ~ groups ~ ') dqc_groups limit <dqc limit>')) %}
  {% do dqc.prediction_guards(terms, metric, rows) %}
{% endmacro %}


{% macro fairness_value(seen, got, table, metric, scope) %}
  {% set shares = [] %}
  {% for name, rows, hits in got.groups %}
    {% do shares.append((hits | int / rows | int, [hits | int, rows | int], dqc.group_label([name]))) %}
  {% endfor %}
  {% set lacking = 'no row is predicted positive' if not got.predicted | int
                   else 'there are not two groups to compare' if shares | length < 2 %}
  {% set low, high = (shares | min, shares | max) if shares else (none, none) %}
  {% do dqc.set_prediction_value(seen, got, metric, low and dqc.minus(high[1], low[1]), 0 if lacking else 1, lacking) %}
  {% do seen.update(note="from %.6g in '%s' to %.6g in '%s'" % (low[0], low[2], high[0], high[2])) if seen.value %}
{% endmacro %}
