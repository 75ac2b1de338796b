{% test f1(model, column_name=none, label=none, positive=none) %}
  {{- dqc.rule('f1', dict(kwargs, column_name=column_name, label=label, positive=positive)) -}}
{% endtest %}
