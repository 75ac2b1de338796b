{% test accuracy(model, column_name=none, label=none) %}
  {{- dqc.rule('accuracy', dict(kwargs, column_name=column_name, label=label)) -}}
{% endtest %}
