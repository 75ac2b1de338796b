{% test fairness(model, column_name=none, by=none, measure=none, label=none, positive=none) %}
  {{- dqc.rule('fairness', dict(kwargs, column_name=column_name, by=by, measure=measure, label=label, positive=positive)) -}}
{% endtest %}
