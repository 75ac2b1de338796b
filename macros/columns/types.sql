{# What a column's type is, and how to read it. Each dialect lists its own types before these.
   An entry is a pattern for the catalogue's name of the type, and a reading, in which %s is the column:
   kind        integer, decimal, float, text, boolean, date, timestamp, instant, time, binary, json or other
   value       the column as rules see it. The entries below read that
   text        its whole value as text, or none if the engine has no such thing
   exact       what compares and groups exactly. An instant's is its timestamp in UTC
   micros      microseconds since 1970; for a date or timestamp, on its own clock
   unreadable  true of a value that is no time. `endless` says that those are infinities, which a range can judge
   narrow      it or its literals cannot hold every time that a user may write, so those are compared with its `micros`
   nan         true of NaN; null_marker: text that stands for NULL
   single      it has 32 bits, and this makes a literal of them. `altered` says that the driver changes its digits
   addend      what to add up, so that a sum does not wrap round
   ordered     what to compare with a bound, where that is not the value
   capacity    the size at which a sum overflows. `raises` says that the engine then fails the query #}

{% macro standard_types() %}
  {{ return([
    ['u?(tiny|small|medium|big)?int(eger|[248])?\\b.*', {'kind': 'integer'}],
    ['(decimal|numeric)\\b.*', {'kind': 'decimal'}],
    ['(float[48]?|double|real)\\b.*', {'kind': 'float'}],
    ['((var)?char(acter)?|string|(tiny|medium|long)?text|enum|set)\\b.*', {'kind': 'text'}],
    ['bool(ean)?', {'kind': 'boolean'}],
    ['timestamptz.*|timestamp.* with (local )?time zone', {'kind': 'instant'}],
    ['(timestamp|datetime).*', {'kind': 'timestamp'}],
    ['date', {'kind': 'date'}],
    ['time([(].*[)])?( without time zone)?', {'kind': 'time'}],
    ['((var)?binary|(tiny|medium|long)?blob|bytea)\\b.*', {'kind': 'binary'}],
    ['jsonb?', {'kind': 'json'}],
    ['.+', {'kind': 'other'}],
    ['', {'kind': none}]
  ]) }}
{% endmacro %}


{# A type's entry, over what its dialect says of all types of that kind. #}
{% macro reading_of(type) %}
  {% set known, dialect = dqc.memo('types'), dqc.dialect() %}
  {% for pattern, entry in dialect.types + dqc.standard_types() if type not in known and modules.re.fullmatch(pattern, type, 16) %}
    {% set reading = {'value': '%s', 'text': '%s' if entry.kind == 'text' else dialect.text, 'addend': '%s'} %}
    {% do reading.update(dialect.kinds.get(entry.kind or 'text', {})) %}
    {% do reading.update(entry if entry.kind else {'kind': none, 'text': dialect.text, 'exact': dialect.exact_unknown}) %}
    {% if 'exact' not in reading %}
      {% set by_text = reading.text and dialect.kinds.get('text', {}).get('exact', '%s').replace('%s', reading.text) %}
      {# Adding zero makes -0.0 the same key as 0.0. #}
      {% do reading.update(exact=by_text if entry.kind in ('binary', 'json', 'other') else '(%s + 0)' if entry.kind == 'float' else '%s') %}
    {% endif %}
    {% set digits = modules.re.match('(?:decimal|numeric)[(]([0-9]+), *([0-9]+)', type) %}
    {% if digits %}
      {% set precision, scale = digits.groups() | map('int') %}
      {% do reading.update(scale=scale, ceiling=10 ** ([precision - scale, 0] | max)) %}
      {% do reading.update(capacity=10 ** (dialect.decimal_digits - scale)) if precision + 12 > dialect.decimal_digits %}
    {% endif %}
    {% do known.update({type: reading}) %}
  {% endfor %}
  {{ return(known[type]) }}
{% endmacro %}


{# A column of that type. `written` is its name in SQL, and `sql`, `text` and `exact` are its readings. #}
{% macro typed_column(name, written, type) %}
  {% set reading = dqc.reading_of(type) %}
  {% set sql = reading.value.replace('%s', written) %}
  {{ return({'name': name, 'type': type, 'kind': reading.kind, 'reading': reading, 'written': written, 'sql': sql,
             'text': reading.text and reading.text.replace('%s', sql), 'exact': reading.exact and reading.exact.replace('%s', sql)}) }}
{% endmacro %}


{# A column by its name in any letter case, or an expression. Its kind is none where the type is not known. #}
{% macro column_of(table, name, advice='') %}
  {% if name in table.named %}{{ return(table.named[name]) }}{% endif %}
  {% set columns = table.columns or {} %}
  {% set written = name if name in columns else name | string | trim %}
  {% set is_quoted = written not in columns and modules.re.fullmatch('(?s)"([^"]|"")*"|`([^`]|``)*`', written) %}
  {% set bare = written[1:-1].replace(written[0] * 2, written[0]) if is_quoted else written %}
  {% set found = [bare] if bare in columns else [] %}
  {% for each in columns if not found and each | lower == bare | lower %}{% do found.append(each) %}{% endfor %}
  {% set is_name = found or is_quoted or modules.re.fullmatch('[\\w ]+', bare) and not modules.re.match('(?i)case ', bare) %}
  {% if columns and is_name and not found %}
    {% do dqc.fail(table.name ~ ' has no column ' ~ bare ~ '. ' ~ dqc.hint(bare, columns) ~ advice) %}
  {% endif %}
  {% set sql = dqc.quoted(found[0] if found else bare if is_quoted else bare | lower) if is_name else dqc.bracket(written) %}
  {% set described = dqc.described(table, sql ~ ' as dqc_value') if columns and not is_name else [] %}
  {% set type = columns[found[0]] if found else described[0][1] if described
                else (table.declared.get(bare, {}).get('data_type') or '') | lower %}
  {{ return(table.named.setdefault(name, dqc.typed_column(bare, sql, type))) }}
{% endmacro %}


{# [(name, type)] of a select list on the table, with no row read. Empty if the engine refuses it. #}
{% macro described(table, select) %}
  {% set found, where = [], [] %}
  {# Hive's strict mode wants a partition even for this. #}
  {% call dqc.attempt([]) %}
    {% do where.append(dqc.scope(table, dqc.layout(table.partition), dqc.clock('2000-01-01', none)).where) if table.columns %}
  {% endcall %}
  {% call dqc.attempt_sql([]) %}
    {% do found.extend(adapter.dispatch('query_columns', 'dqc')(
        'select ' ~ select ~ ' from ' ~ (table.audit.build if 'audit' in table else table.sql)
        ~ ' where ' ~ dqc.all_of(*where) ~ ' limit 0')) %}
  {% endcall %}
  {{ return(found) }}
{% endmacro %}


{# The driver's own description of a query's columns. #}
{% macro cursor_description(sql) %}
  {{ return(adapter.add_query(dqc.sendable(sql), auto_begin=false)[1].description) }}
{% endmacro %}
