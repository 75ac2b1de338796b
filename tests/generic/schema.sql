{% test schema(model, types=none) %}
  {{- dqc.rule('schema', dict(kwargs, types=types)) -}}
{% endtest %}
