{# Metrics that group or join, and so need a query of their own. #}

{# Rows for each key, in any number of partitions: `sliced` fills in the marks. #}
{% macro groups(keys, value, filter, more='') -%}
  select <dqc tag> as dqc_tag, {{ value }} as dqc_value, count(*) as dqc_rows{{ more }} from <dqc table> {# -#}
  where {{ dqc.all_of('(<dqc where>)', filter) }} group by <dqc keys>{{ keys | join(', ') }}
{%- endmacro %}


{# A baseline needs each group. A fixed limit needs only the distinct sizes, however many groups there are;
   each size comes with an example, and with how many of its groups are keys. #}
{% macro group_query(table, columns, filter, each_group) %}
  {% set keys, texts, parts, names = columns | map(attribute='exact') | list, [], [], [] %}
  {% for column in columns %}
    {% do texts.append(table.dialect.text % column.exact if column.kind == 'float' else column.text) %}
    {% do parts.append(', min(' ~ texts[-1] ~ ') as dqc_part_' ~ loop.index if each_group else 'coalesce(' ~ texts[-1] ~ ", 'NULL')") %}
    {% do names.append('dqc_part_' ~ loop.index) %}
  {% endfor %}
  {% if each_group %}
    {{ return('select dqc_tag, dqc_rows, ' ~ names | join(', ') ~ ' from (' ~ dqc.groups(keys, 1, filter, parts | join)
              ~ ') dqc_groups limit <dqc limit>') }}
  {% endif %}
  {% set groups = dqc.groups(keys, "min(concat_ws(', ', " ~ parts | join(', ') ~ '))', filter,
                             ', max(' ~ dqc.only(dqc.has_key(columns), 1) ~ ') as dqc_is_key') %}
  {{ return('select dqc_tag, dqc_rows, min(dqc_value) as example_group, count(dqc_is_key) as keys_of_this_size from ('
            ~ groups ~ ') dqc_groups group by dqc_tag, dqc_rows') }}
{% endmacro %}


{% macro group_terms(terms, table, metric, scope, filter) %}
  {% do terms.update({'groups': ('grouped', dqc.group_query(table, metric.columns, filter, metric.compared))}) %}
{% endmacro %}


{% macro group_value(seen, got, table, metric, scope) %}
  {% set groups = {} %}
  {% for row in got.groups %}
    {% set label = dqc.group_label(row[1:]) if metric.compared else row[1] %}
    {% do groups.update({label ~ (' (' ~ row[0] ~ ')' if label in groups else ''): [row[0] | int, 1]}) %}
  {% endfor %}
  {% do seen.update({'groups': groups}) %}
{% endmacro %}


{# Text that could be taken for a NULL, or for two parts, is in quotes. #}
{% macro group_label(texts) %}
  {% set parts = [] %}
  {% for text in texts %}
    {% set is_unclear = text is not none and (text == 'NULL' or text.startswith('"') or (texts | length > 1 and ', ' in text)) %}
    {% do parts.append('NULL' if text is none else '"' ~ text.replace('"', '""') ~ '"' if is_unclear else text) %}
  {% endfor %}
  {{ return(parts | join(', ')) }}
{% endmacro %}


{# The parent is read in `to_partition`, else in its own partition. A parent without the project's
   partition column is a whole table. #}
{% macro orphans(table, metric, scope, filter, select) %}
  {% set args = metric.args %}
  {% set parent = dqc.table(args.to_id, describe=table.columns is not none or flags.WHICH not in ('compile', 'generate')) %}
  {% set layout = dqc.layout(args.get('to_partition', parent.partition)) %}
  {% set missing = layout.levels | map('first') | map('lower') | reject('in', (parent.columns or {}) | map('lower') | list) | list %}
  {% set unpartitioned = parent.columns and missing and 'to_partition' not in args and 'partition' not in parent.meta %}
  {% set parents = dqc.with_repeat(dqc.scope(parent, dqc.layout(none if unpartitioned else layout.text), scope.clock))
                   if scope.grain == 'hour' or unpartitioned else dqc.scopes_to_check(parent, layout.text, scope.clock) %}
  {% set fields = [args.field] if args.field is string else args.field %}
  {% set keys, matches = [], [] %}
  {% for column in metric.columns %}
    {% set own, other = dqc.comparable(column, dqc.column_of(parent, fields[loop.index0])) %}
    {% do keys.append(other ~ ' as dqc_key_' ~ loop.index) %}
    {% do matches.append(own ~ ' = dqc_parent.dqc_key_' ~ loop.index) %}
  {% endfor %}
  {{ return('select ' ~ select ~ ' from (select * from ' ~ dqc.rows_of(table, [scope])
            ~ ' where ' ~ dqc.all_of(scope.where, filter, dqc.has_key(metric.columns))
            ~ ') dqc_child left join (select distinct ' ~ keys | join(', ') ~ ' from ' ~ dqc.rows_of(parent, parents)
            ~ ' where ' ~ dqc.any_of(parents)
            ~ ') dqc_parent on ' ~ matches | join(' and ') ~ ' where dqc_parent.dqc_key_1 is null') }}
{% endmacro %}


{# The readings of two columns that are equal where their values are: by value if they are of one sort, else as text. #}
{% macro comparable(a, b) %}
  {% set sorts, kinds = {'integer': 'number', 'decimal': 'number', 'float': 'number', 'date': 'timestamp'}, [a.kind, b.kind] %}
  {% do dqc.require_kind('relationship', b, none, '`field`') %}
  {% if 'text' in kinds and 'binary' not in kinds %}
    {% set exact = dqc.reading_of('text').exact %}
    {{ return([exact.replace('%s', a.text), exact.replace('%s', b.text)]) }}
  {% endif %}
  {% if none not in kinds and sorts.get(a.kind, a.kind) != sorts.get(b.kind, b.kind) %}
    {% do dqc.fail(a.name ~ ' is ' ~ a.type ~ ", and its parent's " ~ b.name ~ ' is ' ~ b.type ~ '. Cast one of them, in column_name or `field`.') %}
  {% endif %}
  {% set single = a.reading.single or b.reading.single %}
  {% if single and none not in kinds %}{{ return([single % a.exact, single % b.exact]) }}{% endif %}
  {{ return([a.sql, b.sql] if none in kinds or ('date' in kinds and a.kind != b.kind) else [a.exact, b.exact]) }}
{% endmacro %}


{% macro orphan_terms(terms, table, metric, scope, filter) %}
  {% do terms.update({'orphans': ('alone', dqc.orphans(table, metric, scope, filter, 'count(*) as orphans'))}) %}
{% endmacro %}


{% macro orphan_value(seen, got, table, metric, scope) %}
  {% do seen.update({'value': dqc.number(got.orphans[0][0])}) %}
{% endmacro %}
