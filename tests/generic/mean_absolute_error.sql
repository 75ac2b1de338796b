{% test mean_absolute_error(model, column_name=none, label=none) %}
  {{- dqc.rule('mean_absolute_error', dict(kwargs, column_name=column_name, label=label)) -}}
{% endtest %}
