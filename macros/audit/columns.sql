{# The columns that the table will have, by on_schema_change. A column is a (name, type). #}

{% macro stored_columns(relation) %}
  {% set columns, dialect = [], dqc.dialect() %}
  {% if not dialect.describe_exactly %}
    {% for name, type in dqc.table_columns(relation).items() %}
      {% do columns.append((name, modules.re.sub(' partition$', '', type))) %}
    {% endfor %}
    {{ return(columns) }}
  {% endif %}
  {% set names = {'table': relation, 'name': dqc.string(relation), 'schema': dqc.string(relation.schema),
                  'identifier': dqc.string(relation.identifier)} %}
  {% for row in dqc.fetch(dialect.describe_exactly % names) %}{% do columns.append((row[0], row[1])) %}{% endfor %}
  {{ return(columns) }}
{% endmacro %}


{% macro by_name(columns) %}
  {{ return(dict(zip(columns | map('first') | map('lower'), columns))) }}
{% endmacro %}


{# How `columns` differ from `old`: {added, dropped, retyped}. A type that fits the old one is no change. #}
{% macro column_changes(old, columns) %}
  {% set before, after = dqc.by_name(old), dqc.by_name(columns) %}
  {% set changes = {'added': [], 'dropped': [], 'retyped': []} %}
  {% for key, column in after.items() if key not in before or not dqc.fits(column[1], before[key][1]) %}
    {% do changes['retyped' if key in before else 'added'].append(column) %}
  {% endfor %}
  {% for key, column in before.items() if key not in after %}{% do changes.dropped.append(column) %}{% endfor %}
  {{ return(changes) }}
{% endmacro %}


{# Sets audit.columns, and audit.is_reshaped if the table has to be made anew. Where the published table would
   change a value, the build is copied into its types first, so that the rules judge what readers will see. #}
{% macro fit_columns(audit) %}
  {% set built, mode = dqc.stored_columns(audit.build), config.get('on_schema_change') or 'ignore' %}
  {% if mode not in ('ignore', 'fail', 'append_new_columns', 'sync_all_columns') %}
    {% do dqc.fail("on_schema_change cannot be '%s'. Use ignore, fail, append_new_columns or sync_all_columns."
        % mode) %}
  {% endif %}
  {% set changes = dqc.column_changes(audit.old, built) %}
  {% set changed = changes.values() | sum(start=[]) | map('first') | list %}
  {# Like a `table`, a whole table follows its select unless on_schema_change is written. #}
  {% set follows = audit.is_refresh or (audit.is_whole and not audit.is_empty_run and mode == 'ignore'
                                        and 'on_schema_change' not in audit.node.unrendered_config) %}
  {% set is_reshaped = follows and audit.old and (changed or (audit.is_refresh and built | sort != audit.old | sort)) %}
  {% do audit.update(built=built, columns=built, is_reshaped=is_reshaped) %}
  {% if is_reshaped or not audit.old %}{{ return(none) }}{% endif %}

  {% if changed and (mode == 'fail' or (mode == 'ignore' and changes.dropped)) %}
    {% do dqc.fail('its columns differ from the published table in %s,' % changed | join(', ')
                   ~ ' and on_schema_change is %s.' % mode
                   ~ ' Set it to append_new_columns or sync_all_columns, or run with --full-refresh.') %}
  {% endif %}
  {% set is_sync, columns, new = mode == 'sync_all_columns' and not audit.is_empty_run, [], dqc.by_name(built) %}
  {% set retyped = dqc.by_name(changes.retyped if is_sync else dqc.outgrown(audit, changes.retyped)) %}
  {% for column in audit.old if not (is_sync and column in changes.dropped) %}
    {% do columns.append((column[0], retyped.get(column[0] | lower, column)[1])) %}
  {% endfor %}
  {% do audit.update(columns=columns + ([] if mode == 'ignore' else changes.added)) %}
  {% if not is_sync and (changes.retyped | length > retyped | length or changes.dropped) %}
    {% set fitted, cells = dqc.aside(audit, '_fit'), [] %}
    {% for name, _ in audit.columns %}
      {% do cells.append(dqc.quoted(new[name | lower][0]) if name | lower in new else 'null') %}
    {% endfor %}
    {% do dqc.execute_write('create table %s (%s) %s'
        % (fitted, dqc.definitions(audit.columns), dqc.dialect().aside_format)) %}
    {% do dqc.execute_write('insert into %s select %s from %s' % (fitted, cells | join(', '), audit.build)) %}
    {% do dqc.drop(audit, audit.build) %}
    {% do audit.update(build=fitted, built=audit.columns, unselected=changes.dropped) %}
  {% endif %}
{% endmacro %}


{# Those of the build's columns whose text is too long for the published table. It widens for them, as dbt's would. #}
{% macro outgrown(audit, columns) %}
  {% set found, old = [], dqc.by_name(audit.old) %}
  {% for name, type in columns %}
    {% set was, now = dqc.width_of(old[name | lower][1]), dqc.width_of(type) %}
    {% if was[0].startswith('text') and now[0].startswith('text') and was[1] < now[1] %}
      {% set too_long = '%s > %d' % (dqc.dialect().length % dqc.quoted(name), was[1]) %}
      {% do found.append((name, type)) if dqc.fetch('select 1 as found from %s where %s limit 1'
          % (audit.build, too_long)) %}
    {% endif %}
  {% endfor %}
  {{ return(found) }}
{% endmacro %}


{% macro definitions(columns) %}
  {% set parts = [] %}
  {% for name, type in columns %}{% do parts.append(dqc.quoted(name) ~ ' ' ~ type) %}{% endfor %}
  {{ return(parts | join(', ')) }}
{% endmacro %}


{# A select of `columns` from a relation that has the columns `own`. #}
{% macro select_as(columns, relation, own) %}
  {% set cells, known = [], dqc.by_name(own) %}
  {% for name, type in columns %}
    {% set found = known.get(name | lower) %}
    {% set value = dqc.quoted(found[0]) if found else 'null' %}
    {% set cast = value if found and found[1] == type else dqc.dialect().cast % {'value': value, 'type': type} %}
    {% do cells.append(cast ~ ' as ' ~ dqc.quoted(name)) %}
  {% endfor %}
  {{ return('select ' ~ cells | join(', ') ~ ' from ' ~ relation) }}
{% endmacro %}


{# A select of the table as it will be, from a published table that has the columns `old`. #}
{% macro select_after(audit, old) %}
  {# Not by a CASE: Hive 4 then prunes every partition. #}
  {% set staying = ' where not (%s) or (%s) is null' % (audit.where, audit.where) %}
  {{ return(dqc.select_as(audit.columns, audit.target, old) ~ staying
            ~ '\nunion all\n' ~ dqc.select_as(audit.columns, audit.build, audit.built)) }}
{% endmacro %}
