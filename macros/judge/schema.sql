{# Judging a table's columns against a declared list, or against those of the last accepted check. It reads no rows. #}

{% macro no_terms(terms, table, metric, scope, filter) %}
  {% do terms.clear() %}
{% endmacro %}


{% macro column_count(seen, got, table, metric, scope) %}
  {% do dqc.fail('the columns of %s cannot be read. Is it built?' % table.name) if not table.columns %}
  {% do seen.update(value=[table.columns | length, 1]) %}
{% endmacro %}


{% macro judge_schema(check, seen) %}
  {% set now, declared = dqc.columns_now(check.table), check.args.get('types') %}
  {% set before = dqc.declared_types(declared, now) if declared else dqc.accepted_columns(check) %}
  {% set changes = dqc.schema_changes(before, now) if before else [] %}
  {% set words = changes[:10] | map('last') | list %}
  {% do words.append('and %d more' % (changes | length - 10)) if changes[10:] %}
  {% set same = '%d columns, %s' % (now | length, 'as declared' if declared else 'as before') %}
  {% set judged = {'verdict': changes[0][0] if changes else 'pass', 'value': seen.value,
                   'message': words | join(', ') or same} %}
  {% if declared or now == before %}{{ return(judged) }}{% endif %}

  {% set history = dqc.history_relation('write') %}
  {% set can_keep = history and dqc.exists(history) %}
  {% if not dqc.unwaived(check.rule, dqc.report(check.clock, none, [judged]), check.table.name) %}
    {% set scope = {'key': 'columns', 'label': none, 'period': 'columns'} %}
    {% do dqc.note_baseline(check.table, check.metric, scope, dict(seen, columns=now)) %}
    {% do judged.update(message=judged.message ~ '; accepted by its waiver') if judged.verdict == 'red' and can_keep %}
  {% endif %}
  {% if not before %}
    {% set fate = 'kept for the next check' if can_keep else 'and none in dqc_results to compare with' %}
    {% do judged.update(verdict='pass' if can_keep else 'unjudged', message='%d columns, %s' % (now | length, fate)) %}
  {% endif %}
  {{ return(judged) }}
{% endmacro %}


{# {name: type}. In an audit, a column that the published table keeps has that table's type, not the build's. #}
{% macro columns_now(table) %}
  {% set audit, now = table.get('audit'), {} %}
  {% set published = dqc.by_name(dqc.table_columns(audit.target).items() | list) if audit and audit.old else {} %}
  {% set kept = dqc.by_name(audit.columns | select('in', audit.old) | list) if published else {} %}
  {% for name, type in table.columns.items() %}
    {% set own = published[name | lower][1] if name | lower in kept else type %}
    {% do now.update({name: modules.re.sub('( partition|, perhaps of a partition)$', '', own)}) %}
  {% endfor %}
  {{ return(now) }}
{% endmacro %}


{# History files them under the day `columns`. A read that fails is an error, or any change would count as the first. #}
{% macro accepted_columns(check) %}
  {% set relation = dqc.history_relation('read') %}
  {% if not relation or not dqc.exists(relation) %}{{ return(none) }}{% endif %}
  {% set rows = dqc.fetch('select %s as checked, measured from %s' % (dqc.dialect().text % 'checked_at', relation)
                          ~ " where period_day = 'columns' and metric_key = '%s'" % check.metric.key) %}
  {{ return(fromjson((rows | max(attribute=0))[1]).columns if rows else none) }}
{% endmacro %}


{# {name: type}. A type that is left out, or written with no size, is any of its kind, so it takes the column's own. #}
{% macro declared_types(declared, now) %}
  {% set types, found = {}, dqc.by_name(now.items() | list) %}
  {% for name in declared %}
    {% set type = (declared[name] or '') | string | lower | trim if declared is mapping else '' %}
    {% set actual = found.get(name | string | lower, (name, type))[1] %}
    {% set kind = dqc.reading_of(type).kind %}
    {% set is_alike = '(' not in type and kind not in ('integer', 'float', 'other')
        and kind == dqc.reading_of(actual).kind %}
    {% set is_double = type.startswith('double') and actual.startswith('double') %}
    {% do types.update({name | string: actual if not type or is_alike or is_double else type}) %}
  {% endfor %}
  {{ return(types) }}
{% endmacro %}


{# [(verdict, words)], the red ones first. #}
{% macro schema_changes(before, now) %}
  {% set old, new, red, orange = dqc.by_name(before.items() | list), dqc.by_name(now.items() | list), [], [] %}
  {% for key, (name, type) in old.items() %}
    {% set other = new[key][1] if key in new %}
    {% if key not in new %}
      {% do red.append(('red', name ~ ' is gone')) %}
    {% elif not dqc.widens(type, other) %}
      {% do red.append(('red', '%s changed from %s to %s' % (name, type, other))) %}
    {% elif not dqc.fits(other, type) %}
      {% do orange.append(('orange', '%s widened from %s to %s' % (name, type, other))) %}
    {% endif %}
  {% endfor %}
  {% for key, (name, type) in new.items() if key not in old %}
    {% do orange.append(('orange', '%s (%s) is new' % (name, type))) %}
  {% endfor %}
  {{ return(red + orange) }}
{% endmacro %}
