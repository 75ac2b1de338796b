{# Every metric, as data.
   like         the entry of `kind_of` that it starts from
   args, needs  its own arguments, and those of which one must be given
   column       `one` column, a `key` of one or more, or `any` (optional); kinds: the types that it accepts
   value        a term of `aggregate_term`, or two joined by - or /; `bad` counts the rows of bad_<metric>
   any_type     it needs no text of the column; adds: it adds values up, for a `sum` or a `stddev`
   terms, read  macros that replace `value` where a metric is more than aggregates
   guard        a macro that adds the terms which show whether the value can be trusted
   out_of       the counts that `hit_rate` divides true positives by
   counts       it counts rows, so a limit may be a share of them
   row_level    it has bad rows, which `keep_rows` can store; seconds: its value is a duration
   own_empty    an empty partition goes by the rule's own condition; shares: a limit may have a %
   says         how a value (@) of the columns (#) reads in a message; about: what the rule checks #}

{% macro metrics() %}
  {{ return({
    'table_not_empty': {'terms': 'any_row_terms', 'read': 'any_row_value', 'expect': '> 0', 'dimension': 'completeness',
                        'says': 'has rows: @', 'about': 'the number of rows'},
    'row_count': {'value': 'of', 'counts': true, 'expect': '> 0', 'own_empty': true, 'dimension': 'completeness',
                  'says': '@ rows', 'about': 'the number of rows'},
    'table_size': {'terms': 'size_terms', 'read': 'size_value', 'dimension': 'completeness',
                   'says': '@ bytes', 'about': 'the size in bytes'},
    'null_count': {'like': 'bad_rows', 'any_type': true, 'value': 'of - present', 'dimension': 'completeness',
                   'says': '@ NULLs in #', 'about': 'the number of NULLs in #'},
    'blank_count': {'like': 'bad_rows', 'dimension': 'completeness',
                    'says': '@ blanks in #', 'about': 'the number of NULL or blank values in #'},
    'duplicate_count': {'like': 'key', 'value': 'present - distinct', 'row_level': true, 'expect': '< 1',
                        'says': '@ duplicates of #', 'about': 'the number of duplicates of #'},
    'primary_key': {'like': 'key', 'value': 'of - distinct', 'row_level': true, 'expect': '= 0',
                    'says': '@ duplicate or NULL keys in #', 'about': 'the number of duplicate or NULL keys in #'},
    'distinct_count': {'like': 'key', 'value': 'distinct', 'says': '@ distinct values of #', 'about': 'the number of distinct values of #'},
    'min': {'like': 'aggregate', 'value': 'min', 'says': 'min of # is @', 'about': 'the minimum of #'},
    'max': {'like': 'aggregate', 'value': 'max', 'says': 'max of # is @', 'about': 'the maximum of #'},
    'sum': {'like': 'aggregate', 'value': 'sum', 'adds': 'sum', 'says': 'sum of # is @', 'about': 'the sum of #'},
    'avg': {'like': 'aggregate', 'value': 'sum / present', 'adds': 'sum', 'says': 'avg of # is @', 'about': 'the average of #'},
    'stddev': {'like': 'aggregate', 'value': 'stddev', 'adds': 'stddev', 'says': 'stddev of # is @', 'about': 'the sample standard deviation of #'},
    'median': {'like': 'aggregate', 'terms': 'median_terms', 'read': 'median_value', 'says': 'median of # is @', 'about': 'the median of #'},
    'allowed_values': {'like': 'bad_rows', 'args': ['values'], 'needs': ['values'],
                       'says': '@ rows with # not allowed', 'about': 'the number of rows whose # is outside a list'},
    'value_range': {'like': 'bad_rows', 'args': ['min', 'max'], 'needs': ['min', 'max'], 'guard': 'range_guard_terms',
                    'kinds': ['integer', 'decimal', 'float', 'date', 'timestamp', 'instant', 'time', 'text'],
                    'says': '@ rows with # out of range', 'about': 'the number of rows whose # is out of range'},
    'length_range': {'like': 'bad_rows', 'args': ['min', 'max'], 'needs': ['min', 'max'], 'kinds': ['text', 'integer'],
                     'says': '@ rows with # of a wrong length', 'about': 'the number of rows whose # has a length out of range'},
    'pattern': {'like': 'bad_rows', 'args': ['regex', 'format'], 'needs': ['regex', 'format'], 'kinds': ['text', 'integer'],
                'says': '@ rows with # not matching', 'about': 'the number of rows whose # does not match'},
    'expression': {'like': 'bad_rows', 'column': 'any', 'args': ['sql'], 'needs': ['sql'], 'dimension': 'consistency',
                   'says': '@ rows failing the expression', 'about': 'the number of rows that fail a predicate'},
    'group_row_count': {'like': 'key', 'terms': 'group_terms', 'read': 'group_value', 'dimension': 'completeness',
                        'says': '@ rows', 'about': 'the number of rows for each #'},
    'relationship': {'like': 'bad_rows', 'column': 'key', 'args': ['columns', 'to', 'field', 'to_partition'], 'needs': ['to'],
                     'terms': 'orphan_terms', 'read': 'orphan_value', 'dimension': 'consistency',
                     'says': '@ rows whose # has no parent', 'about': 'the number of rows whose # has no parent'},
    'freshness': {'column': 'one', 'kinds': ['timestamp', 'instant', 'date', 'text', 'integer', 'decimal', 'float'],
                  'terms': 'age_terms', 'read': 'age_value', 'seconds': true, 'dimension': 'timeliness',
                  'says': 'newest # is @ old', 'about': 'the age of the newest #'},
    'delay': {'column': 'one', 'kinds': ['timestamp', 'instant', 'date', 'text', 'integer', 'decimal', 'float'],
              'args': ['arrival', 'recent'], 'needs': ['arrival'],
              'terms': 'delay_terms', 'read': 'delay_value', 'seconds': true, 'dimension': 'timeliness',
              'says': 'rows arrive up to @ after #', 'about': 'the longest delay from # to arrival'},
    'custom_sql': {'column': 'any', 'args': ['sql', 'template', 'params', 'columns', 'to', 'field'], 'needs': ['sql', 'template'],
                   'terms': 'custom_terms', 'read': 'custom_value', 'own_empty': true, 'shares': true, 'dimension': 'accuracy',
                   'says': 'the query gives @', 'about': 'the number that a query gives'},
    'accuracy': {'like': 'prediction', 'args': ['label'], 'terms': 'accuracy_terms', 'read': 'per_labelled_row',
                 'says': 'accuracy of # is @', 'about': 'the accuracy of #'},
    'precision': {'like': 'prediction', 'out_of': ['predicted'], 'says': 'precision of # is @', 'about': 'the precision of #'},
    'recall': {'like': 'prediction', 'out_of': ['actual'], 'says': 'recall of # is @', 'about': 'the recall of #'},
    'f1': {'like': 'prediction', 'out_of': ['predicted', 'actual'], 'says': 'F1 of # is @', 'about': 'the F1 score of #'},
    'mean_absolute_error': {'like': 'prediction', 'args': ['label'], 'kinds': ['integer', 'decimal', 'float'],
                            'terms': 'absolute_error_terms', 'read': 'per_labelled_row',
                            'says': 'mean absolute error of # is @', 'about': 'the mean absolute error of #'},
    'fairness': {'like': 'prediction', 'args': ['by', 'measure', 'label', 'positive'], 'needs': ['by'],
                 'terms': 'fairness_terms', 'read': 'fairness_value',
                 'says': 'the gap in # between groups is @', 'about': 'the largest gap in # between groups'},
    'schema': {'args': ['types'], 'terms': 'no_terms', 'read': 'column_count', 'dimension': 'validity', 'says': '',
               'about': 'the columns and their types'},
    'distribution_drift': {'column': 'one', 'args': ['bins', 'method'], 'value': 'of', 'guard': 'drift_guard_terms', 'dimension': 'consistency', 'says': '',
                           'about': 'the distribution of #'}
  }) }}
{% endmacro %}


{# A metric's whole entry, or none. Both tables hold only constants, which Jinja builds without a call. #}
{% macro kind_of(name) %}
  {% set entry = dqc.metrics().get(name) if name is string else none %}
  {{ return(entry and dict({
    'bad_rows': {'column': 'one', 'value': 'bad', 'counts': true, 'row_level': true, 'expect': '= 0', 'dimension': 'validity'},
    'aggregate': {'column': 'one', 'kinds': ['integer', 'decimal', 'float'], 'guard': 'guard_terms', 'dimension': 'accuracy'},
    'prediction': {'column': 'one', 'kinds': ['integer', 'decimal', 'float', 'boolean', 'text'], 'dimension': 'accuracy',
                   'args': ['label', 'positive'], 'needs': ['label'], 'terms': 'hit_terms', 'read': 'hit_rate'},
    'key': {'column': 'key', 'args': ['columns'], 'counts': true, 'dimension': 'uniqueness'}
  }.get(entry.get('like'), {}), **entry)) }}
{% endmacro %}


{# A rule's metric on its table, with columns and types checked before any scan is shared. #}
{% macro metric_on(table, name, args, compared) %}
  {% set kind, columns = dqc.kind_of(name), [] %}
  {% for written in args.get('columns') or ([args.column_name] if kind.column and args.column_name else []) %}
    {% set column = dqc.column_of(table, written) %}
    {% do dqc.require_kind(name, column, kind.kinds, 'the column_name') if not kind.any_type and kind.column != 'any' %}
    {% do columns.append(column) %}
  {% endfor %}
  {% set filters = [] %}
  {% for each in [args.filter, args.where] if each %}{% do filters.append(dqc.bracket(each)) %}{% endfor %}
  {% set own = [] %}
  {% for arg in kind.args or [] if arg in args and arg != 'columns' %}{% do own.append([arg, args[arg]]) %}{% endfor %}
  {% set each_group = compared and name == 'group_row_count' %}
  {% set names = columns | map(attribute='name') | list %}
  {% set identity = tojson([table.sql, name, names, filters, own, each_group]) %}
  {% if 'audit' in table and '__dqc_' in identity %}{# its SQL has a ref to its own table #}
    {% set identity = identity.replace(dqc.audited_rows(table.audit, []).identifier, table.relation.identifier) %}
  {% endif %}
  {{ return({'name': name, 'kind': kind, 'args': args, 'columns': columns, 'filter': filters | join(' and '),
             'key': local_md5(identity), 'compared': compared, 'moves': '$' in identity or kind.terms is defined,
             'plain': not filters and not own and '(' not in columns | map(attribute='written') | map('first'),
             'adds': 'stddev' if args.get('method') == 'wasserstein' else kind.get('adds'),
             'says': kind.says.replace('@', '\x01').replace('#', names | join(', ')), 'about': kind.about.replace('#', names | join(', '))}) }}
{% endmacro %}


{% macro require_kind(name, column, kinds, argument) %}
  {% if column.kind and (column.kind not in kinds if kinds else not column.text) %}
    {% set needed = 'a column of type ' ~ kinds | reject('eq', 'instant') | join(', ') ~ ', or a cast' if kinds else 'a part of it' %}
    {% do dqc.fail(name ~ ' cannot measure ' ~ column.name ~ ', which is ' ~ column.type[:60] ~ '. It needs ' ~ needed ~ ' as ' ~ argument ~ '.') %}
  {% endif %}
{% endmacro %}


{# {name: (lane, sql)}: what to fetch for a metric in a scope. Aggregates of one lane share a query.
   The lanes `grouped` and `alone` hold whole queries: one for many partitions, and one for this scope only. #}
{% macro terms(table, metric, scope) %}
  {% set known = metric.setdefault('known terms', {}) %}
  {% set key = scope.key if metric.moves else none %}
  {% if key not in known %}
    {% set filter = dqc.expand_time(metric.filter, scope.clock) %}
    {% set terms = {'rows': ('scan', 'count(*)'), 'of': dqc.aggregate_term('of', table, metric, scope, filter)} %}
    {% if metric.kind.terms %}
      {% do dqc[metric.kind.terms](terms, table, metric, scope, filter) %}
    {% else %}
      {% for name in metric.kind.value.split()[::2] %}
        {% do terms.update({name: dqc.aggregate_term(name, table, metric, scope, filter)}) %}
      {% endfor %}
    {% endif %}
    {% do dqc[metric.kind.guard](terms, table, metric, scope, filter) if metric.kind.guard %}
    {% do known.update({key: terms}) %}
  {% endif %}
  {{ return(known[key]) }}
{% endmacro %}


{# {value, rows, of}: the metric, the partition's rows, and those of them that the filter keeps.
   Where there is no value, a `fault` of the data or an `error` may say why. #}
{% macro observation(table, metric, scope, terms) %}
  {% set measured, got = table.terms[scope.where], {} %}
  {% for name, term in terms.items() %}{% do got.update({name: measured[term]}) %}{% endfor %}
  {% set seen = {'value': none, 'rows': got.rows | int if 'rows' in got else none, 'of': got.get('of') | int} %}
  {% if metric.kind.read %}
    {% do dqc[metric.kind.read](seen, got, table, metric, scope) %}
  {% else %}
    {% set formula = metric.kind.value.split() %}
    {% do got.update({'distinct': (got.distinct or []) | map('last') | map('int') | sum}) if got.get('distinct') is not string %}
    {% set a = dqc.number_in(metric.columns[0], got[formula[0]]) if formula[0] in ('min', 'max')
               else dqc.number(got[formula[0]] or (0 if metric.kind.counts else none)) %}
    {% set b = got[formula[-1]] | int %}
    {% do seen.update({'value': a if not a or formula | length == 1 else [a[0] - b, 1] if formula[1] == '-' else [a[0], a[1] * b]}) %}
  {% endif %}
  {% set fault = dqc.number_fault(got, metric) if 'nans' in got or (metric.adds and 'max' in got) else none %}
  {% do seen.update({'value': none, 'fault': fault}) if fault %}
  {% do seen.update({'value': none, 'error': dqc.unread_message(metric.columns[0].name, got.unread)}) if got.unread %}
  {{ return(seen) }}
{% endmacro %}
