{# Publishing where the engine has transactions. The table stays the same object, so it keeps its grants, comments
   and indexes. The materialization commits. #}

{% macro publish_by_transaction(audit) %}
  {% set dialect, target = dqc.dialect(), audit.target %}
  {% do dqc.begin() %}
  {# Builds publish one at a time: two could deadlock, or both insert one date. The lock ends with the session. #}
  {% if dialect.lock and dqc.fetch(dialect.lock % dqc.string('dqc ' ~ local_md5(target.render())))[0][0] != 1 %}
    {% do dqc.fail('another build has been publishing it for an hour. Run this one again.') %}
  {% endif %}
  {% set is_there = audit.old or (not audit.existing and target.identifier in dqc.tables_in(target.schema)) %}
  {% if not is_there or audit.is_reshaped or (audit.is_refresh and config.get('indexes')) %}
    {{ return(dqc.create_anew(audit)) }}
  {% endif %}

  {% do dqc.alter_columns(audit) if audit.old and (audit.columns != audit.old or audit.unselected) %}
  {% set names = [] %}
  {% for name, _ in audit.columns %}{% do names.append(dqc.quoted(name)) %}{% endfor %}
  {% do adapter.execute('delete from ' ~ target ~ (' where ' ~ audit.where if audit.where else '')) %}
  {% do adapter.execute('insert into %s (%s) %s' % (target, names | join(', '),
                                                    dqc.select_as(audit.columns, audit.build, audit.built))) %}
{% endmacro %}


{% macro create_anew(audit) %}
  {% set target, swap = audit.target, audit.existing and dqc.dialect().swap %}
  {% set made = dqc.aside(audit, '_new') if swap else target %}
  {% do adapter.drop_relation(audit.existing) if audit.existing and not swap %}
  {% do adapter.execute(create_table_as(false, made, dqc.select_as(audit.columns, audit.build, audit.built))) %}
  {% if swap %}
    {% set old = dqc.aside(audit, '_view', 'view') if audit.existing.is_view else dqc.aside(audit, '_old') %}
    {% do adapter.execute(swap % {'table': target, 'old': old, 'new': made}) %}
    {% do dqc.drop_aside(audit, 'view') %}
  {% endif %}
  {% do audit.update(is_new=true) %}
{% endmacro %}


{# The table is described again, as a build of another date may have changed it meanwhile. #}
{% macro alter_columns(audit) %}
  {% set target, dialect = audit.target, dqc.dialect() %}
  {% set changes = dqc.column_changes(dqc.stored_columns(target), audit.columns) %}
  {% set start = audit.build.identifier.rpartition('__dqc_')[0] ~ '__dqc_' %}
  {# PostgreSQL lets no column change while the view of a rejected build reads it. #}
  {% for name, is_view in (dqc.left_aside(target.schema) if changes.dropped or changes.retyped else [])
      if is_view and name.startswith(start) %}
    {% do adapter.execute('drop view if exists ' ~ target.incorporate(path={'identifier': name})) %}
  {% endfor %}
  {% for kind, action in [('added', 'add column %(name)s %(type)s'), ('retyped', dialect.retype),
                          ('dropped', 'drop column %(name)s'), ('unselected', dialect.allow_null)] if action %}
    {% for name, type in changes.get(kind, audit.unselected or []) if kind != 'dropped' or (name, type) in audit.old %}
      {% do adapter.execute('alter table ' ~ target ~ ' ' ~ action % {'name': dqc.quoted(name), 'type': type}) %}
    {% endfor %}
  {% endfor %}
{% endmacro %}
