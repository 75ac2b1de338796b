{# Publishing on Hive and Spark. Each way writes the new files first, and the old ones go last.
   - Spark empties a partition or a table before it overwrites it, unless the overwrite is dynamic.
   - An overwrite leaves alone a partition for which it has no rows. #}

{% macro publish_by_files(audit) %}
  {% set target = audit.target %}
  {% do dqc.execute_write('drop view if exists ' ~ target) if audit.existing and not audit.old %}
  {% if not audit.old %}
    {# Two dates can race to create it; the loser then finds it there. #}
    {% do dqc.try_sql(dqc.create_stored(audit, target)) or dqc.execute_write(dqc.create_stored(audit, target)) %}
    {% do audit.update(is_new=true) %}
  {% endif %}
  {% set stored = adapter.dispatch('storage', 'dqc')(target) %}
  {% set changes = dqc.column_changes(stored.columns, audit.columns) %}
  {% set is_reshaped = audit.is_reshaped or changes.dropped or changes.retyped
                       or (audit.is_refresh and dqc.is_stored_otherwise(stored)) %}
  {% if changes.added and not is_reshaped %}
    {% set add = 'alter table %s add columns (%s)%s' % (target, dqc.definitions(changes.added),
                                                        dqc.dialect().to_partitions if stored.partition_keys else '') %}
    {% set is_added = dqc.try_sql(add) or not dqc.column_changes(dqc.stored_columns(target), audit.columns).added %}
    {% do dqc.execute_write(add) if not is_added %}
    {% do stored.update(columns=dqc.stored_columns(target)) %}
  {% endif %}
  {% if audit.where == '1 = 0' %}{{ return(none) }}{% endif %}
  {% for setting in dqc.dialect().before_overwrite %}{% do dqc.try_sql('set ' ~ setting) %}{% endfor %}

  {% if stored.has_snapshots and not is_reshaped %}
    {% do dqc.replace_in_snapshot(audit, stored) %}
  {% elif audit.where and (is_reshaped or not dqc.is_on_keys(audit.where, stored)) %}
    {# The date is no partition of the stored table, so all rows are written again. #}
    {% do dqc.lock_files(audit) %}
    {% set copy = dqc.aside(audit, '_copy') %}
    {% do dqc.execute_write('create table %s %s as %s' % (copy, dqc.dialect().aside_format,
                                                          dqc.select_after(audit, dqc.stored_columns(target)))) %}
    {% do dqc.replace_files(dict(audit, build=copy, built=audit.columns, where=none), stored, is_reshaped) %}
    {% do dqc.unlock_files(audit) %}
  {% else %}
    {% do dqc.replace_files(audit, stored, is_reshaped) %}
  {% endif %}
  {% do audit.update(is_new=true) if is_reshaped %}
{% endmacro %}


{# Whether the config names another format or other partitions than the table has. #}
{% macro is_stored_otherwise(stored) %}
  {% set keys = dqc.configured_keys() | select('in', stored.columns | map('first') | map('lower') | list) | list %}
  {% set format = (config.get('file_format') or '') | lower | replace('file', '') %}
  {{ return(format not in stored.format or (keys and keys != stored.partition_keys)) }}
{% endmacro %}


{% macro configured_keys() %}
  {% set keys = config.get('partition_by') or [] %}
  {{ return((keys.split(',') if keys is string and '(' not in keys else [keys] if keys is string else keys)
            | map('trim', ' `') | map('lower') | list) }}
{% endmacro %}


{# Whether a predicate picks whole stored partitions. #}
{% macro is_on_keys(where, stored) %}
  {% for name, _ in stored.columns if name | lower not in stored.partition_keys
      and modules.re.search('(?i)(?<!\\w)' ~ modules.re.escape(name) ~ '(?!\\w)', where) %}
    {{ return(false) }}
  {% endfor %}
  {{ return(stored.partition_keys | length > 0) }}
{% endmacro %}


{# The statement that creates an empty table as the config describes it. Without partition_by, it is partitioned
   by the levels of its partition, where those are single values. #}
{% macro create_stored(audit, relation) %}
  {% set keys, types = dqc.configured_keys(), dqc.by_name(audit.columns) %}
  {% for name in audit.layout.levels | map('first') | map('trim', '"`') | map('lower')
      if not config.get('partition_by') %}
    {% set kind = dqc.reading_of(types[name][1]).kind if name in types %}
    {% do keys.append(name) if kind in ('text', 'integer', 'date') and keys | length + 1 < types | length %}
  {% endfor %}
  {% set root = config.get('location_root') %}
  {% set location = 'location ' ~ dqc.string(root ~ '/' ~ relation.identifier) if root else '' %}
  {{ return(adapter.dispatch('create_empty', 'dqc')(relation, audit.columns, keys, location)) }}
{% endmacro %}


{% macro replace_files(audit, stored, is_reshaped) %}
  {% set target = audit.target %}
  {% set swaps_folders = stored.empties_first and not stored.partition_keys %}
  {% if not (is_reshaped or swaps_folders) %}{{ return(dqc.overwrite(audit, target, stored)) }}{% endif %}
  {% set new = dqc.aside(audit, '_new') %}
  {% set is_alike = not is_reshaped and not config.get('location_root') %}
  {% do dqc.execute_write('create table %s like %s' % (new, target) if is_alike else dqc.create_stored(audit, new)) %}
  {% set made = adapter.dispatch('storage', 'dqc')(new) %}
  {% do dqc.overwrite(dict(audit, is_new=true), new, made) %}
  {% if is_reshaped %}
    {% set old = dqc.beside(audit, '__dqc_old') %}
    {% do dqc.execute_write('drop table if exists ' ~ old) %}
    {% do dqc.execute_write('alter table %s rename to %s' % (target, old)) %}
    {% do dqc.execute_write('alter table %s rename to %s' % (new, target)) %}
    {% do dqc.execute_write('drop table if exists ' ~ old) %}
  {% else %}
    {# The new table lets go of its folder first, so that dropping it can never take the published files. #}
    {% for relation, folder in [(new, made.location ~ '_none'), (target, made.location), (new, stored.location)] %}
      {% do dqc.execute_write('alter table %s set location %s' % (relation, dqc.string(folder))) %}
    {% endfor %}
    {% do dqc.overwrite(dict(audit, build=audit.build ~ ' where 1 = 0'), new, made) if not is_alike %}
  {% endif %}
{% endmacro %}


{% macro beside(audit, ending) %}
  {{ return(audit.target.incorporate(path={'identifier': audit.target.identifier ~ ending})) }}
{% endmacro %}


{# Gives the table its name back if a build was killed between two renames. #}
{% macro restore_old(audit) %}
  {% set old = load_cached_relation(dqc.beside(audit, '__dqc_old')) if dqc.dialect().publish_by == 'files' %}
  {% do adapter.rename_relation(old, audit.target) if old %}
  {{ return(audit.target if old else none) }}
{% endmacro %}


{% macro overwrite(audit, relation, stored) %}
  {% set keys, select = stored.partition_keys, dqc.select_as(stored.columns, audit.build, audit.built) %}
  {% set partition = ' partition (`' ~ keys | join('`, `') ~ '`)' if keys else '' %}
  {% do dqc.execute_write('insert overwrite table ' ~ relation ~ partition ~ ' ' ~ select) %}
  {% if not keys or audit.is_new %}{{ return(none) }}{% endif %}
  {% set levels = audit.scopes[0].levels if audit.where and audit.scopes | length == 1 else [] %}
  {% set is_one = levels | selectattr('literal') | list | length == keys | length %}
  {% if is_one and dqc.fetch('select 1 as found from ' ~ audit.build ~ ' limit 1') %}{{ return(none) }}{% endif %}
  {% set written = dqc.hive_distinct_partitions('(' ~ select ~ ') dqc_written', keys, '1 = 1') %}
  {% set every = '`%s` is null or `%s` is not null' % (keys[0], keys[0]) %}{# strict mode wants a filter #}
  {% for levels in dqc.hive_distinct_partitions(relation, keys, audit.where or every) if levels not in written %}
    {% do dqc.execute_write('alter table %s drop if exists partition (%s)' % (relation, levels | join(', '))) %}
  {% endfor %}
{% endmacro %}


{# One commit of Iceberg or Delta. A replace needs whole files; a merge does not, but may lose a race. #}
{% macro replace_in_snapshot(audit, stored) %}
  {% set select, where = dqc.select_as(stored.columns, audit.build, audit.built), audit.where or 'true' %}
  {% set merge = 'merge into %s dqc_old using (%s) dqc_new on false' % (audit.target, select)
                 ~ ' when not matched then insert * when not matched by source and (%s) then delete' % where %}
  {% do dqc.try_sql('insert into %s replace where %s %s' % (audit.target, where, select))
        or dqc.try_sql(merge) or dqc.try_sql(merge) or dqc.execute_write(merge) %}
{% endmacro %}
