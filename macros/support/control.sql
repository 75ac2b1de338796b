{# Errors and memory: what Jinja lacks and every stage needs. #}

{% macro fail(message) %}
  {% do context.update({'dqc_failure': message}) %}
  {% set subject = context.get('dqc_subject') %}
  {% do exceptions.raise_compiler_error('dqc: ' ~ (subject ~ ': ' if subject else '') ~ message) %}
{% endmacro %}


{# Names the rule, and its partition once known, in every later failure on this thread. #}
{% macro blame(rule_id, partition=none) %}
  {% do context.update({'dqc_subject': rule_id ~ (' [' ~ partition ~ ']' if partition else ''), 'dqc_partition': partition,
                        'dqc_failure': none}) %}
{% endmacro %}


{# Jinja has no try. Its `sequence` test swallows whatever `len` raises, and the length of a filtered
   loop runs the filter, so the block runs guarded. `done` gains an item only if the block finished. #}
{% macro attempt(done) -%}
  {%- for step in [0, 1] if step == 0 or (caller() and false) or done.append(true) -%}
    {%- if loop is sequence %}{% endif -%}
  {%- endfor -%}
{%- endmacro %}


{# A named dict that all nodes and threads of this invocation share. `graph` is the one object that they all see. #}
{% macro memo(name) %}
  {{ return(graph.setdefault('dqc ' ~ invocation_id, {}).setdefault(name, {}) if execute else {}) }}
{% endmacro %}


{# The end of a message about an unknown word: the nearest known one, or else all of them. #}
{% macro hint(word, known) %}
  {% set word = word | string | lower %}
  {% set near = [] %}
  {% for name in known %}
    {% set letters = name | lower | list %}
    {% set apart = (letters | reject('in', word) | list | length) + (word | reject('in', letters) | list | length)
                   + (letters | length - word | length) | abs %}
    {% if apart <= 2 and letters[:1] == word[:1] | list %}{% do near.append((apart, name)) %}{% endif %}
  {% endfor %}
  {{ return('Did you mean ' ~ (near | min)[1] ~ '?' if near
            else 'Use one of: ' ~ (known | list)[:40] | join(', ') ~ '.') }}
{% endmacro %}
