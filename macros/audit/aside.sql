{# The tables and views that an audited build makes beside the published table, and their removal. #}

{# A relation of this build alone, named for the day. `drop_aside` removes it. #}
{% macro aside(audit, ending, type='table') %}
  {% set start = modules.re.sub('[^a-z0-9_]', '_', audit.target.identifier | lower)[:28] %}
  {% set hash = local_md5(invocation_id ~ audit.node.unique_id)[:8] %}
  {% set name = start ~ '__dqc_' ~ run_started_at.strftime('%Y%m%d') ~ '_' ~ hash ~ ending %}
  {% set relation = audit.target.incorporate(path={'identifier': name}, type=type) %}
  {% do audit.aside.append(relation) %}
  {{ return(relation) }}
{% endmacro %}


{% macro drop_aside(audit, type) %}
  {% for relation in audit.aside | selectattr('type', 'eq', type) | list | reverse %}
    {% do dqc.drop(audit, relation) %}
  {% endfor %}
{% endmacro %}


{% macro drop(audit, relation) %}
  {% do dqc.execute_write('drop ' ~ ('view' if relation.is_view else 'table') ~ ' if exists ' ~ relation) %}
  {% do audit.aside.remove(relation) %}
{% endmacro %}


{# [(name, is_view)] of what any audited build has left in the schema. Views come before the tables that they read. #}
{% macro left_aside(schema) %}
  {% set found = [] %}
  {% for name in dqc.tables_in(schema) | sort | reverse
      if modules.re.fullmatch('[a-z0-9_]+__dqc_[0-9]{8}_[0-9a-f]{8}(_(copy|fit|new|old|view|with))?', name) %}
    {% do found.append((name, name.endswith(('_view', '_with')))) %}
  {% endfor %}
  {{ return(found) }}
{% endmacro %}


{# Drops the rejected and the killed builds that are older than dqc_keep_days. #}
{% macro drop_old_builds(audits) %}
  {% set oldest = dqc.oldest_kept_day(at_least=1) %}
  {% for target in audits | map(attribute='target') | unique(true, 'schema') %}
    {% call dqc.attempt_sql([]) %}
      {% for name, is_view in dqc.left_aside(target.schema) if name.rpartition('__dqc_')[2] < oldest %}
        {% set relation = target.incorporate(path={'identifier': name}) %}
        {% do dqc.execute_write('drop ' ~ ('view' if is_view else 'table') ~ ' if exists ' ~ relation) %}
      {% endfor %}
    {% endcall %}
  {% endfor %}
{% endmacro %}
