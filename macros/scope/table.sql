{# A table: where it is, which columns it has, and all that this invocation has measured in it. #}

{% macro table(node_id, describe=true) %}
  {% if node_id in dqc.memo('samples') %}{{ return(dqc.memo('samples')[node_id]) }}{% endif %}
  {% set node = graph.nodes.get(node_id) or graph.sources[node_id] %}
  {% set is_ephemeral = node.config.get('materialized') == 'ephemeral' %}
  {% set audit = context.get('dqc_audit') %}
  {% if audit and audit.table.id == node_id %}{{ return(audit.table) }}{% endif %}
  {# An audit may read a table before it is built again. And the runner has to see each of its test nodes read the date,
     so each compiles an ephemeral model anew. #}
  {% set is_private = audit or (is_ephemeral and dqc_runner is defined) %}
  {% set known = dqc.memo(('tables', describe, builtins.model.unique_id if is_private else none)) %}
  {% if node_id in known %}{{ return(known[node_id]) }}{% endif %}
  {% set meta = dqc.checked_meta(node) %}
  {% set relation = none if is_ephemeral
                    else source(node.source_name, node.name) if node.resource_type == 'source'
                    else builtins.ref.create_relation(builtins.ref.manifest.nodes[node_id]) if audit
                    else builtins.ref(node.package_name, node.name, v=node.get('version')) %}
  {% set sql = relation.render() if relation else '(' ~ dqc.inline(node) ~ ') dqc_ephemeral' %}
  {% set table = dict(dqc.new_table(node_id, node.name, sql, meta), relation=relation, declared=node.columns) %}
  {% if describe %}
    {% do table.update({'columns': (dqc.table_columns(sql) if relation else dict(dqc.described(table, '*'))) or none}) %}
  {% endif %}
  {{ return(known.setdefault(node_id, table)) }}
{% endmacro %}


{% macro table_columns(relation) %}
  {{ return(dict(adapter.dispatch('table_columns', 'dqc')(relation | string))) }}
{% endmacro %}


{# What follows `from` in a query of these scopes; with no scopes, of any rows. #}
{% macro rows_of(table, scopes) %}
  {% if 'audit' not in table %}{{ return(table.sql) }}{% endif %}
  {{ return(dqc.audited_rows(table.audit, scopes) ~ (table.audit.alias if scopes else '')) }}
{% endmacro %}


{% macro new_table(id, name, sql, meta) %}
  {{ return({'id': id, 'name': name, 'sql': sql, 'meta': meta, 'relation': none, 'declared': {}, 'columns': none, 'dialect': dqc.dialect(),
             'partition': meta.partition if meta.get('partition') is not none else dqc.setting('dqc_partition', none),
             'named': {}, 'scopes': {}, 'terms': {}, 'fresh': {}, 'stored': {}, 'verdicts': {}}) }}
{% endmacro %}


{# A misspelt `partition` would otherwise quietly check the whole table. #}
{% macro checked_meta(node) %}
  {% set meta, read = dqc.meta_of(node), ['partition', 'allow_empty', 'grain', 'lookback', 'calendar'] %}
  {% for key in meta if key not in read + ['owner', 'subscribers', 'due'] %}
    {% set advice = dqc.hint(key, read) %}
    {% do dqc.fail('meta.dqc of ' ~ node.name ~ " has no key '" ~ key ~ "'. " ~ advice) if advice.endswith('?') %}
  {% endfor %}
  {{ return(meta) }}
{% endmacro %}


{% macro meta_of(node) %}
  {% set meta, root = {}, adapter.config %}
  {% set own = root.load_dependencies().get(node.package_name, {}) %}
  {% set file = builtins.source.manifest.files.get(node.package_name ~ '://' ~ node.original_file_path
                                                   if node.resource_type == 'source' else node.get('patch_path')) %}
  {% do dqc.merge_meta(meta, node, own, file.dict_from_yaml if file else {}, {} if node.package_name == project_name else root, dqc.rendered) %}
  {{ return(meta) }}
{% endmacro %}
