{# dbt shows a var that is nested under a package's name only to that package's nodes. A test is the project's
   node, but a hook or an operation of this package is not, and all must read the same value. #}

{# [value] where one of these packages has the var nested under its name, and neither --vars nor a unit test sets it. #}
{% macro nested_var(name, packages) %}
  {% set given = dict(invocation_args_dict.get('vars') or {}, **((model or {}).get('overrides') or {}).get('vars', {})) %}
  {% for package in packages %}
    {% set holder = builtins.var(package, none) %}
    {% if holder is mapping and holder.get(name) is not none and name not in given %}
      {{ return([render(holder[name]) if holder[name] is string else holder[name]]) }}
    {% endif %}
  {% endfor %}
  {{ return([]) }}
{% endmacro %}


{# Those of the package's vars that are set. #}
{% macro settings() %}
  {% set found, any_nested = {}, builtins.var.has_var(project_name) or builtins.var.has_var('dqc') %}
  {% for name in varargs %}
    {% set value = ((dqc.nested_var(name, (project_name, 'dqc')) if any_nested) or [var(name, none)])[0] %}
    {% do found.update({name: value}) if value is not none %}
  {% endfor %}
  {{ return(found) }}
{% endmacro %}


{% macro setting(name, default) %}
  {{ return(dqc.settings(name).get(name, default)) }}
{% endmacro %}


{% macro project_var(name) %}
  {% set nested = dqc.nested_var(name, (project_name,)) %}
  {{ return(nested[0] if nested else builtins.var(name, *varargs, **kwargs)) }}
{% endmacro %}


{# Lets an operation render the project's Jinja as a test would: with its vars, and its macros before ours. #}
{% macro speak_for_project() %}
  {% do context.update({'var': dqc.project_var}) if builtins.var.has_var(project_name) %}
  {% set macros = context.get(project_name) %}
  {% for name, macro in (macros.items() if macros is mapping else []) if macro is callable %}{% do context.update({name: macro}) %}{% endfor %}
{% endmacro %}
