{# Write, audit, publish: the select is built aside and judged there, and only then replaces the published rows. #}

{% materialization dqc_audited, default %}
  {% set audit = dqc.start_audit() %}
  {% do dqc.run_audit_hooks(audit, pre_hooks, false) %}
  {% do dqc.run_audit_hooks(audit, pre_hooks, true) %}
  {% do dqc.build_aside(audit, sql) %}
  {% do dqc.judge_build(audit) if not audit.is_empty_run %}

  {% do audit.update(state='publishing') %}
  {% do dqc.drop_aside(audit, 'view') %}
  {% do dqc['publish_by_' ~ dqc.dialect().publish_by](audit) %}
  {% if dqc.dialect().has_grants %}
    {% do apply_grants(audit.target, config.get('grants'), should_revoke=not audit.is_new) %}
  {% endif %}
  {% do persist_docs(audit.target, model) %}
  {% do create_indexes(audit.target) if audit.is_new %}
  {% do dqc.run_audit_hooks(audit, post_hooks, true) %}
  {% do dqc.commit() %}
  {% do audit.update(state='published') %}

  {% do dqc.drop_aside(audit, 'table') %}
  {% do dqc.run_audit_hooks(audit, post_hooks, false) %}
  {% do dqc.keep_reports(audit) %}
  {{ return({'relations': [audit.target]}) }}
{% endmaterialization %}


{# For a select that reads its own earlier partitions. dbt's is_incremental() is false in an audited model. #}
{% macro is_published() %}
  {% set relation = load_relation(this) if execute %}
  {{ return(true if relation and not relation.is_view and not should_full_refresh() else false) }}
{% endmacro %}


{# The state of one audited build. docs/internals.md lists its keys. #}
{% macro start_audit() %}
  {% do dqc.blame(model.name) %}
  {% set node, target = graph.nodes[model.unique_id], this.incorporate(type='table') %}
  {% set audit = {'node': node, 'target': target, 'state': 'building', 'aside': [], 'reports': {}, 'final': [],
                  'is_empty_run': invocation_args_dict.get('empty'), 'is_refresh': should_full_refresh(),
                  'is_new': false} %}
  {% do dqc.memo('audits').update({node.unique_id: audit}) %}
  {% do dqc.refuse_unsafe() %}
  {% set existing = load_cached_relation(this) or dqc.restore_old(audit) %}
  {% do audit.update(existing=existing, old=dqc.stored_columns(target) if existing and not existing.is_view else []) %}
  {{ return(audit) }}
{% endmacro %}


{# Refuses the habits of an incremental model that would lose rows in an audited one. #}
{% macro refuse_unsafe() %}
  {% for branch in modules.re.findall('(?s)is_incremental *[(].*?endif', model.raw_code) %}
    {# A watermark only saves work, and a hook's delete is no longer needed. #}
    {% set rest = modules.re.sub('(?is)\\b(max *[(]|delete\\s+from).*?\\bthis\\b', '', branch) %}
    {% if modules.re.search('(?i)(from|join)\\s+[{][{]-?\\s*this\\b', rest) %}
      {% do dqc.fail('it reads its own rows under is_incremental(), which dbt makes false in an audited model.'
                     ~ ' Write dqc.is_published() there, or remove that part if it only leaves out loaded rows.') %}
    {% endif %}
  {% endfor %}
  {% if config.get('incremental_strategy') == 'microbatch' or config.get('table_type') %}
    {% do dqc.fail("dqc_audited takes neither the microbatch strategy nor dbt-hive's table_type. Remove it.") %}
  {% endif %}
{% endmacro %}


{# Runs hooks as dbt does. One that changes the table's rows is refused before the audit, and after it has the rules
   measure again. #}
{% macro run_audit_hooks(audit, hooks, inside_transaction) %}
  {% set name = '(?:\\S*[.])?["`]?' ~ modules.re.escape(audit.target.identifier) ~ '(?![\\w$])["`]?' %}
  {% set verbs = 'delete\\s+from|truncate|drop|update|(?:insert|merge|replace)\\s+(?:into|overwrite)' %}
  {% set writes = '(?is)\\b(?:(?:%s)(?:\\s+table)?(?:\\s+if\\s+exists)?\\s+%s' % (verbs, name)
                  ~ '|alter\\s+table\\s+%s\\s+(?:drop|truncate)\\s+(?:if\\s+exists\\s+)?partition)' % name %}
  {% for hook in hooks if hook.transaction == inside_transaction %}
    {% set sql = render(hook.sql) %}
    {% if modules.re.search(writes, sql) and audit.state == 'building' %}
      {% do dqc.fail('a pre-hook changes the published rows before they are audited.'
                     ~ ' Remove it: each build replaces its partition.') %}
    {% endif %}
    {% do audit.update(final=[]) if modules.re.search(writes, sql) %}
    {% do context.update(dqc_hook=sql) %}
    {% do run_hooks([dict(hook, sql='{{ dqc_hook }}')], inside_transaction=inside_transaction) %}
  {% endfor %}
{% endmacro %}


{# Opens a transaction that dbt knows of, unless one is open. #}
{% macro begin() %}
  {% do adapter.execute(dqc.dialect().begin, auto_begin=true) if dqc.dialect().publish_by == 'transaction' %}
{% endmacro %}


{# dbt refuses to commit when it has no transaction open. #}
{% macro commit() %}
  {% do dqc.begin() %}
  {% do adapter.commit() %}
{% endmacro %}
