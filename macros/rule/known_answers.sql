{# `dqc doctor --engine`: every template on constant rows whose answers are known. It writes nothing, and reads no table. #}

{% macro doctor_engine() %}
  {% set id, clock, rules = 'dqc.known_answers', dqc.clock('2024-05-01', none), [] %}
  {% do dqc.blame('the dialect') %}
  {% set entries = dqc.standard_dialect() | list + ['matches', 'whole_regex'] %}
  {% for entry in dqc.dialect() if entry not in entries %}{% do dqc.fail("there is no entry '" ~ entry ~ "'. " ~ dqc.hint(entry, entries)) %}{% endfor %}
  {% do dqc.blame('the sample') %}
  {% set table = dqc.new_table(id, 'sample', '(' ~ dqc.sample_sql() ~ ') dqc_sample', {'partition': 'dt=$[yyyymmdd-1]', 'calendar': 'none'}) %}
  {% do table.update({'columns': dict(adapter.dispatch('query_columns', 'dqc')('select * from ' ~ table.sql ~ ' limit 0'))}) %}
  {% do dqc.memo('samples').update({id: table}) %}
  {% for about, template, args, value in dqc.known_answers() %}
    {% set node = {'unique_id': about, 'package_name': 'dqc', 'config': {}, 'depends_on': {'nodes': [id]}} %}
    {% do rules.append({'id': template ~ ' (' ~ about ~ ')', 'template': template, 'args': args, 'node': node, 'table_id': id, 'value': value}) %}
  {% endfor %}
  {% do dqc.share_scans(id, rules, [clock]) %}
  {% for rule in rules %}
    {% set row = {'case': rule.id, 'template': rule.template, 'expected': rule.value} %}
    {% call dqc.attempt_with_words(row) %}{% do row.update({'found': dqc.judged(rule, clock).results[0].value}) %}{% endcall %}
    {% do print('dqc_doctor ' ~ tojson(row)) %}
  {% endfor %}
{% endmacro %}


{# Eight rows of 2024-05-01 and two of the day before. #}
{% macro sample_sql() %}
  {% set dialect = dqc.dialect() %}
  {% set casts = {'dt': '%s', 'id': dialect.integer, 'big': dialect.integer, 'amount': 'cast(%s as decimal(18, 4))', 'ratio': dialect.real,
                  'word': '%s', 'on_day': 'cast(%s as date)', 'seen': 'cast(%s as ' ~ dialect.timestamp_type ~ ')', 'sent': '%s', 'got': '%s'} %}
  {% set rows = [
    ['20240501', 7, 2 ** 63 - 1, '1.5', '0.5', 'paid', '2024-05-01', '2024-05-01 12:00:00', '2024-05-01T20:00:00+08:00', '2024-05-01T15:00:00Z'],
    ['20240501', 7, 2 ** 63 - 2, '2.5', '1.5', 'PAID', '2024-05-01', '2024-05-01 22:59:59.5', '2024/5/1 9:00Z', '1714554000'],
    ['20240501', 7, 1, '-1.0001', '2.5', 'paid ', '2024-05-03', none, none, none],
    ['20240501', 9, none, '4', '100.0004', "O'Hara; a\\b", none, none, none, none],
    ['20240501', 9, none, '10', none, '男😀', none, none, none, none],
    ['20240501', 4, none, none, none, '', none, none, none, none],
    ['20240501', none, none, none, none, '  ', none, none, none, none],
    ['20240501', none, none, none, none, none, none, none, none, none],
    ['20240430', 7, none, '1', '0.5', 'paid', none, none, none, none],
    ['20240430', 9, none, '3', '1.5', 'paid', none, none, none, none]] %}
  {% set cells = [] %}
  {% for name, cast in casts.items() %}{% do cells.append(cast % name ~ ' as ' ~ name) %}{% endfor %}
  {{ return('select ' ~ cells | join(', ') ~ ' from (' ~ adapter.dispatch('constant_rows', 'dqc')(casts | list, rows) ~ ') dqc_texts') }}
{% endmacro %}


{# [what it tries, template, arguments, the value]. The limits do not matter. #}
{% macro known_answers() %}
  {% set cases = [
    ['a partition', 'table_not_empty', {}, 1],
    ['a partition', 'row_count', {}, 8],
    ['an empty partition', 'row_count', {'partition': 'dt=20240101'}, 0],
    ['a filter', 'row_count', {'filter': 'id > 4'}, 5],
    ['integers', 'null_count', {'column_name': 'id'}, 2],
    ['empty text and spaces', 'blank_count', {'column_name': 'word'}, 3],
    ['integers', 'duplicate_count', {'column_name': 'id'}, 3],
    ['two columns', 'primary_key', {'columns': ['id', 'word']}, 2],
    ['letter case and trailing spaces', 'distinct_count', {'column_name': 'word'}, 7],
    ['decimals', 'min', {'column_name': 'amount'}, -1.0001],
    ['doubles', 'max', {'column_name': 'ratio'}, 100.0004],
    ['past 64 bits', 'sum', {'column_name': 'big'}, 2 ** 64 - 2],
    ['integers', 'avg', {'column_name': 'id'}, 43 / 6],
    ['an odd number of rows', 'median', {'column_name': 'amount'}, 2.5],
    ['an even number of rows', 'median', {'column_name': 'ratio'}, 2],
    ['a sample', 'stddev', {'column_name': 'ratio', 'filter': 'ratio < 3'}, 1],
    ['quotes, backslashes and emoji', 'allowed_values', {'column_name': 'word', 'values': ['paid', "O'Hara; a\\b", '男😀']}, 4],
    ['decimals', 'value_range', {'column_name': 'amount', 'min': -1, 'max': 4}, 2],
    ['dates', 'value_range', {'column_name': 'on_day', 'max': '$[yyyy-mm-dd]'}, 1],
    ['characters, not bytes', 'length_range', {'column_name': 'word', 'min': 2, 'max': 2}, 5],
    ['a whole match, by letter case', 'pattern', {'column_name': 'word', 'regex': '[a-z]{4}'}, 6],
    ['NULL is not true', 'expression', {'sql': 'amount > ratio'}, 6],
    ['the largest group', 'group_row_count', {'columns': ['id'], 'expect': '< 3'}, 3],
    ['a missing parent', 'relationship', {'column_name': 'id', 'to': 'the sample', 'field': 'id', 'to_partition': 'dt=20240430'}, 1],
    ['a fraction of a second', 'freshness', {'column_name': 'seen', 'red': '1d'}, 3600.5],
    ['text with offsets', 'delay', {'column_name': 'sent', 'arrival': 'got', 'red': '1d'}, 10800],
    ['one number', 'custom_sql', {'sql': 'select sum(id) from ${table} where ${partition}'}, 43],
    ['truth values', 'accuracy', {'column_name': 'id > 7', 'label': 'amount > 2'}, 0.8],
    ['no false positive', 'precision', {'column_name': 'id > 7', 'label': 'amount > 2'}, 1],
    ['a missed positive', 'recall', {'column_name': 'id > 7', 'label': 'amount > 2'}, 2 / 3],
    ['both', 'f1', {'column_name': 'id > 7', 'label': 'amount > 2'}, 0.8],
    ['integers against decimals', 'mean_absolute_error', {'column_name': 'id', 'label': 'amount'}, 4.80002],
    ['two groups', 'fairness', {'column_name': 'amount > 2', 'by': 'id', 'filter': 'amount is not null'}, 2 / 3],
    ['the catalogue', 'schema', {'types': ['id']}, 10],
    ['two partitions in a scan', 'fluctuation', {'metric': 'sum', 'column_name': 'amount', 'baseline': '1d', 'red': '1%'}, 16.9999],
    ['a window of partitions', 'anomaly', {'window': 7}, 8],
    ['categories', 'distribution_drift', {'column_name': 'word', 'method': 'total_variation'}, 0.875],
    ['bins', 'distribution_drift', {'column_name': 'id', 'method': 'l_infinity'}, 0.25],
    ['running totals', 'distribution_drift', {'column_name': 'ratio', 'method': 'kolmogorov_smirnov'}, 0.5]] %}
  {% for _, template, args, _ in cases if 'expect' in dqc.judgement(template).args and 'red' not in args %}{% do args.setdefault('expect', '!= 0') %}{% endfor %}
  {{ return(cases) }}
{% endmacro %}
