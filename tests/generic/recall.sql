{% test recall(model, column_name=none, label=none, positive=none) %}
  {{- dqc.rule('recall', dict(kwargs, column_name=column_name, label=label, positive=positive)) -}}
{% endtest %}
