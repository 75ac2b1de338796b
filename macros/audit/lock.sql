{# A lock for Hive and Spark, where two rewrites of a table at once would lose the rows of one. It is an empty table,
   which only one build can create. Its column's name says which partition holds it, and since when. #}

{# A killed build leaves its lock behind. A build of the same partition takes that over at once,
   and any other after six hours. #}
{% macro lock_files(audit) %}
  {% set lock, now, mine = dqc.beside(audit, '__dqc_lock'), modules.datetime.datetime.now, local_md5(audit.where) %}
  {% set deadline = now().timestamp() + 1800 %}
  {% for _ in range(1800) if not audit.lock and now().timestamp() < deadline %}
    {% set create, holder = 'create table %s (by_%s_%d int)' % (lock, mine, now().timestamp()), [] %}
    {% set is_mine = dqc.try_sql(create) %}
    {% call dqc.attempt_sql([]) %}{% do holder.extend((dqc.table_columns(lock) | first).split('_')) %}{% endcall %}
    {% if is_mine or not holder %}
      {% do dqc.execute_write(create) if not is_mine %}{# it was free after all, or the database says why not #}
      {% do audit.update(lock=lock) %}
    {% elif holder[1] == mine or holder[2] | int < now().timestamp() - 6 * 3600 %}
      {% do dqc.execute_write('drop table if exists ' ~ lock) %}
    {% else %}
      {% do dqc.pause(2000, []) %}
    {% endif %}
  {% endfor %}
  {% if not audit.lock %}
    {% do dqc.fail('a build of another date has held it for 30 minutes. If that was killed, drop the table %s.'
        % lock) %}
  {% endif %}
{% endmacro %}


{% macro unlock_files(audit) %}
  {% do dqc.execute_write('drop table if exists ' ~ audit.pop('lock')) if audit.lock %}
{% endmacro %}
