{# An ephemeral model's SQL. dbt compiles it only after the test that reads it, too late for a scan, so it is
   rendered here, with the members of the context that would be the model's own. #}

{% macro inline(node) %}
  {% set ctes = {} %}
  {% set sql = dqc.inlined(node, ctes) %}
  {{ return('with ' ~ ctes.items() | map('join', ' as ') | join(', ') ~ ' select * from ' ~ sql ~ ' dqc_model' if ctes else sql[1:-1]) }}
{% endmacro %}


{% macro inlined(node, ctes) %}
  {% set outer, outer_builtins, sql = dict(context), dict(builtins), [] %}
  {% set real = context.dqc_inlining.real if 'dqc_inlining' in context else outer_builtins %}
  {% set relation = api.Relation.create(database=node.database, schema=node.schema, identifier=node.alias) %}
  {% do context.update(this=relation, model=node, database=node.database, schema=node.schema, ref=dqc.inline_ref,
                       var=real.var if node.package_name == real.model.package_name else dqc.inline_var,
                       dqc_inlining={'node': node, 'ctes': ctes, 'real': real}, dqc_in_argument=false) %}
  {% do builtins.update(ref=dqc.inline_ref) %}
  {% for package in (project_name, node.package_name) if context.get(package) is mapping %}{% do context.update(context[package]) %}{% endfor %}

  {# Jinja can make nothing that is both called, as config(...) is, and read, as config.get(...) is. #}
  {% set readable = namespace(get=node.config.get, require=node.config.get, meta_get=node.config.meta.get, meta_require=node.config.meta.get) %}
  {% for config, code in [(dqc.ignore, node.raw_code),
                          (readable, modules.re.sub('([{][{]-?|[{]%-?\\s*do)\\s*config\\s*[(]', '\\1 dqc.ignore(', node.raw_code))] if not sql %}
    {% do context.update(config=config) %}
    {% call dqc.attempt_sql([]) %}{% do sql.append(render(code)) %}{% endcall %}
  {% endfor %}
  {% for name in context | list if name not in outer %}{% do context.pop(name) %}{% endfor %}
  {% do context.update(outer) %}
  {% do builtins.update(outer_builtins) %}
  {{ return('(\n' ~ sql[0] ~ '\n)' if sql else dqc.fail('the ephemeral model ' ~ node.name ~ ' cannot be compiled inside a rule. Mend it, or make it a view.')) }}
{% endmacro %}


{# dbt's own ref refuses what is not a parent of the test. #}
{% macro inline_ref() %}
  {% set inlining = context.dqc_inlining %}
  {% set resolver = inlining.real.ref %}
  {% set found = dqc.resolve_ref(resolver, inlining.node.package_name, varargs, kwargs) %}
  {% if not found.is_ephemeral_model %}{{ return(resolver.create_relation(found)) }}{% endif %}
  {% set name = 'dqc_cte_' ~ local_md5(found.unique_id)[:8] %}
  {% do inlining.ctes.update({name: dqc.inlined(graph.nodes[found.unique_id], inlining.ctes)}) if name not in inlining.ctes %}
  {{ return(api.Relation.create(identifier=name).include(database=false, schema=false).quote(identifier=false)) }}
{% endmacro %}


{# The node that the arguments of a ref() name. #}
{% macro resolve_ref(resolver, package, names, options) %}
  {{ return(resolver.manifest.resolve_ref(none, names[-1], names[0] if names | length > 1 else none,
                                          options.get('v', options.get('version')), project_name, package)) }}
{% endmacro %}


{# A model of another package sees that package's vars. #}
{% macro inline_var(name) %}
  {% set node, root = context.dqc_inlining.node, adapter.config %}
  {% for project in (root, root.load_dependencies()[node.package_name]) if name not in root.cli_vars %}
    {% set declared = project.vars.vars_for(builtins.source.manifest.nodes[node.unique_id], adapter.type()) %}
    {% if name in declared %}{{ return(render(declared[name]) if declared[name] is string else declared[name]) }}{% endif %}
  {% endfor %}
  {% set default = varargs or kwargs.values() | list %}
  {{ return(default[0] if default and name not in root.cli_vars else context.dqc_inlining.real.var(name)) }}
{% endmacro %}


{% macro ignore() %}{{ (varargs and kwargs and '') or '' }}{% endmacro %}
