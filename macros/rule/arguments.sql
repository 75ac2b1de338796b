{# A rule's arguments: which ones a template takes, and the refusal of any that is wrong. #}

{% macro judgement(template) %}
  {{ return({
    'fluctuation': {'judge': 'fluctuation', 'args': ['metric', 'baseline', 'combine', 'orange', 'red', 'direction', 'change']},
    'anomaly': {'judge': 'anomaly', 'args': ['metric', 'window', 'method', 'orange', 'red', 'min_change', 'direction']},
    'distribution_drift': {'judge': 'drift', 'args': ['baseline', 'method', 'orange', 'red']},
    'schema': {'judge': 'schema', 'args': []},
    'table_not_empty': {'judge': 'limits', 'args': []}
  }.get(template, {'judge': 'limits', 'args': ['expect', 'alert_if', 'orange_if']})) }}
{% endmacro %}


{# The arguments with their defaults and in one spelling, and the limits read from them. #}
{% macro settle(template, given) %}
  {% set judgement, args = dqc.judgement(template), dict(given) %}
  {% set name = args.get('metric', 'row_count') if 'metric' in judgement.args else template %}
  {% set kind = dqc.kind_of(name) %}
  {% if not kind or (name in ('distribution_drift', 'schema') and name != template) %}
    {% do dqc.fail("the metric '" ~ name ~ "' is not known. " ~ dqc.hint(name, dqc.metrics() | reject('in', ('distribution_drift', 'schema')) | list)) %}
  {% endif %}
  {% set allowed = judgement.args + (kind.args or []) + (['orange', 'red'] if kind.seconds else []) + (['keep_rows'] if kind.row_level else [])
                   + (['partition', 'allow_empty', 'filter', 'column_name'] if name != 'schema' else [])
                   + ['strength', 'dimension', 'where'] %}
  {% for arg in args if arg not in allowed %}
    {% do dqc.fail(template ~ " has no argument '" ~ arg ~ "'. " ~ dqc.hint(arg, allowed[:-1] | unique | list)) %}
  {% endfor %}
  {% if kind.needs and not kind.needs | select('in', args) | list %}{% do dqc.fail(name ~ ' needs ' ~ kind.needs | join(' or ') ~ '.') %}{% endif %}
  {% do dqc.settle_words(template, args) %}

  {% if args.columns is string %}{% do args.update({'columns': args.columns.split(',') | map('trim') | list}) %}{% endif %}
  {% if kind.column in ('one', 'key') and not args.columns and not args.column_name %}
    {% do dqc.fail(name ~ ' needs a column. Put the rule under one, or add ' ~ ('columns: [a, b].' if kind.column == 'key' else 'column_name.')) %}
  {% endif %}
  {% do dqc.check_own_arguments(name, args) if kind.args %}
  {% for arg in ('partition', 'to_partition') if arg in args %}{% do dqc.layout(args[arg]) %}{% endfor %}
  {% do dqc.time_parts(args.filter) if args.filter %}

  {% set settled = {'args': args, 'metric': name, 'kind': kind, 'judge': judgement.judge} %}
  {% if judgement.judge == 'schema' %}
    {{ return(dict(settled, args=dict(args, partition='none', baseline=[]), limit=none)) }}
  {% elif judgement.judge == 'limits' %}
    {% set limits = dqc.limits(args, kind) %}
    {{ return(dict(settled, limits=limits, limit=limits | map(attribute='text') | join(', ') | replace('expected ', ''))) }}
  {% endif %}
  {% set thresholds, limit = dqc.settle_comparison(template, args, kind), [] %}
  {% for verdict, _ in thresholds | reverse %}{% do limit.append(verdict ~ ' ' ~ args[verdict]) %}{% endfor %}
  {{ return(dict(settled, thresholds=thresholds, limit=limit | join(', '))) }}
{% endmacro %}


{# Arguments that are one of a few words, a flag, a count or a text. #}
{% macro settle_words(template, args) %}
  {% set words = {'strength': ['strong', 'weak', 'info'], 'direction': ['both', 'up', 'down'], 'combine': ['worst', 'best'],
                  'change': ['relative', 'absolute'], 'allow_empty': ['true', 'false'],
                  'measure': ['statistical_parity', 'equal_opportunity', 'predictive_equality'],
                  'dimension': ['accuracy', 'uniqueness', 'completeness', 'consistency', 'timeliness', 'validity']} %}
  {% for arg, value in args.items() | list %}
    {% set known = words.get(arg) or (dqc.formats() if arg == 'format' else none if arg != 'method'
                                      else ['robust', 'zscore'] if template == 'anomaly' else dqc.distances()) %}
    {% if known %}
      {% set word = value | string | trim | lower | replace('-', '_') %}
      {% set word = {'js': 'jensen_shannon', 'ks': 'kolmogorov_smirnov'}.get(word, word) %}
      {% if word not in known %}{% do dqc.fail(arg ~ " cannot be '" ~ value ~ "'. " ~ dqc.hint(word, known)) %}{% endif %}
      {% do args.update({arg: word == 'true' if arg == 'allow_empty' else word}) %}
    {% elif arg in ('keep_rows', 'window', 'bins') %}
      {% set low, high = {'keep_rows': (0, 1000000), 'window': (3, 400), 'bins': (2, 1000)}[arg] %}
      {% set count = modules.re.fullmatch('([0-9]{1,9})' ~ ('(d|mo)?' if arg == 'window' else ''), value | string | trim) %}
      {% if not count or not low <= count.group(1) | int <= high %}
        {% do dqc.fail(arg ~ " cannot be '" ~ value ~ "'. Give a whole number from " ~ low ~ ' to ' ~ high ~ '.') %}
      {% endif %}
      {% do args.update({arg: count.group(1) | int}) %}
    {% elif arg in ('filter', 'sql', 'template', 'column_name', 'arrival', 'to', 'label', 'by') and (value is not string or not value | trim) %}
      {% do dqc.fail(arg ~ ' must be text, not ' ~ (value | string or 'empty') ~ '.') %}
    {% elif arg in ('values', 'columns', 'params', 'field') and (value is not iterable or (value is mapping and arg != 'params') or not value
                                                                  or (value is string and arg in ('values', 'params'))) %}
      {% do dqc.fail(arg ~ ' must be a list that is not empty, such as [a, b].') %}
    {% endif %}
  {% endfor %}
{% endmacro %}


{% macro check_own_arguments(name, args) %}
  {% for a, b in [('regex', 'format'), ('sql', 'template')] if a in args and b in args %}
    {% do dqc.fail('it has both ' ~ a ~ ' and ' ~ b ~ '. Keep one of them.') %}
  {% endfor %}
  {% if args.min is number and args.max is number and args.min > args.max %}{% do dqc.fail('min is above max. Swap them.') %}{% endif %}
  {% if 'recent' in args and not dqc.seconds(args.recent) %}{% do dqc.fail('recent must be a duration, such as 5min.') %}{% endif %}
  {% if name == 'relationship' and (1 if args.field is string else (args.field or []) | length) != (args.columns or [0]) | length %}
    {% do dqc.fail("relationship needs field: the parent's column, or a list with one for each of columns.") %}
  {% endif %}
  {% if 'template' in args %}
    {% set templates = dqc.setting('dqc_templates', {}) %}
    {% if templates is not mapping or args.template not in templates %}
      {% do dqc.fail("the var dqc_templates has no template '" ~ args.template ~ "'. "
                     ~ (dqc.hint(args.template, templates) if templates is mapping and templates else 'Define it there as name: SQL.')) %}
    {% endif %}
    {% set found = templates[args.template] %}
    {% do args.update({'sql': found.get('sql', '') if found is mapping else found | string}) %}
  {% endif %}
  {% if name == 'fairness' and args.setdefault('measure', 'statistical_parity') != 'statistical_parity' and 'label' not in args %}
    {% do dqc.fail(args.measure ~ ' needs label: the column that says what was true.') %}
  {% endif %}
  {% if 'types' in args and (args.types is string or args.types is not iterable or not args.types) %}
    {% do dqc.fail('types must name columns, such as {id: bigint, note: text} or [id, note].') %}
  {% endif %}
  {% if name == 'expression' %}{% do dqc.time_parts(args.sql) %}{% endif %}
  {% if name == 'custom_sql' and (args.filter or args.where) and not modules.re.search('[$][{] *partition *[}]', args.sql) %}
    {% do dqc.fail('filter and where reach a query through ${partition}, which this one lacks. Add it to the WHERE clause.') %}
  {% endif %}
{% endmacro %}


{# Fills in the defaults of a rule that compares with the past, and returns its thresholds. #}
{% macro settle_comparison(template, args, kind) %}
  {% set defaults = {} %}
  {% if template == 'anomaly' %}
    {% set robust = args.setdefault('method', 'robust') == 'robust' %}
    {% set defaults = {'orange': 2.7, 'red': 3} if robust else {'red': 3} %}
    {% if args.setdefault('window', 56 if robust else 30) < 7 and robust %}{% do dqc.fail('the robust method needs a window of 7 or more.') %}{% endif %}
    {% set change = (args.get('min_change', '20%' if robust else 0) | string).replace('％', '%') | trim %}
    {% if not modules.re.fullmatch('0|[0-9]{1,2}([.][0-9]+)? *%', change) %}
      {% do dqc.fail("min_change '" ~ change[:80] ~ "' must be a percentage below 100, such as 10%.") %}
    {% endif %}
    {% do args.update({'baseline': ['window'], 'min_change': change.rstrip('%') | float / 100}) %}
  {% else %}
    {% set written = args.get('baseline', 'previous') %}
    {% set names = (written if written is iterable and written is not string else (written | string).split(',')) | map('trim') | map('lower') | list %}
    {% for name in names or [''] %}{% do dqc.baseline(name) %}{% endfor %}
    {% do args.update({'baseline': names}) %}
  {% endif %}
  {% do args.setdefault('direction', 'up') if kind.row_level %}{# fewer bad rows are no fault #}
  {% if template == 'distribution_drift' %}
    {% set defaults = dqc.distances()[args.setdefault('method', 'psi')] %}
    {% if args.baseline | length > 1 %}{% do dqc.fail('distribution_drift takes one baseline. Use avg_7d to pool several days.') %}{% endif %}
  {% endif %}
  {% if 'orange' not in args and 'red' not in args %}
    {% do dqc.fail('it has no limit. Add red or orange, such as red: ' ~ ('50%.' if template == 'fluctuation' else '10.')) if 'red' not in defaults %}
    {% for level in ('orange', 'red') if level in defaults %}{% do args.update({level: defaults[level]}) %}{% endfor %}
  {% endif %}
  {{ return(dqc.thresholds(args, 'plain' if template != 'fluctuation' else 'percent' if args.get('change') != 'absolute'
                                 else 'seconds' if kind.seconds else 'plain')) }}
{% endmacro %}
