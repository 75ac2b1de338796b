{# Parse time: a rule checks its arguments and leaves its spec in the manifest, for its siblings and the runner. #}

{% macro declare(template, kwargs) %}
  {% set node = context['model'] %}
  {% set raw = node.test_metadata.kwargs %}
  {# dbt 1.7 passes `arguments` and `description` on as if they were arguments. #}
  {% set nested = kwargs.get('arguments') is mapping %}
  {% set raw = dict(raw, **raw.arguments) if nested else raw %}
  {% set args = {} %}
  {% for name, value in (kwargs.items() | list + (kwargs.arguments.items() | list if nested else []))
      if value is not none and name not in ('description', 'arguments' if nested else none) %}
    {% do args.update({name: value if value is number else
        dqc.plain(value, raw.get(name) if name in ('sql', 'filter', 'to', 'params', 'partition', 'to_partition') else none)}) %}
  {% endfor %}
  {% set spec = {'id': dqc.rule_id(node, template, args), 'template': template, 'column': none, 'dimension': none,
                 'strength': none, 'args': args, 'vars': {}, 'sentence': '', 'description': kwargs.get('description') or ''} %}
  {% do dqc.blame(spec.id) %}

  {% set done = [] %}
  {% call dqc.attempt(done) %}{% do dqc.complete(spec, node) %}{% endcall %}
  {% if not done and env_var('DQC_REPORT_ALL', '') and context.dqc_failure %}
    {% do spec.update({'error': context.dqc_failure}) %}
    {% do log('dqc_refused ' ~ tojson({'node': node.unique_id, 'message': spec.error}), info=true) %}
  {% elif not done %}
    {% do dqc.complete(spec, node) %}
  {% endif %}

  {# Names are made from argument text, so `> 0` and `< 0` collide; the id's hash does not.
     Severity is set only by a written strength, or it would override a folder's. #}
  {% set hash = node.unique_id.rsplit('.', 1)[1] %}
  {% set settings = {'meta': {'dqc_rule': tojson(spec)}, 'tags': ['dqc', 'dqc_' ~ hash], 'alias': 'dqc_' ~ template ~ '_' ~ hash,
                     'fail_calc': 'dqc_level', 'warn_if': '> 0', 'error_if': '> 1'} %}
  {% do settings.update({'severity': 'error' if spec.strength == 'strong' else 'warn'}) if spec.strength %}
  {% do config(settings) %}
  {{ return('select 0 as dqc_level') }}
{% endmacro %}


{% macro complete(spec, node) %}
  {% set args = spec.args %}
  {% set settled = dqc.settle(spec.template, args) %}
  {% set kind, strength = settled.kind, settled.args.get('strength') %}
  {% if 'to' in args and not modules.re.search('(ref|source) *[(]', args.to) %}
    {% do dqc.fail("to must be ref('model') or source('source', 'table'), not '" ~ args.to ~ "'.") %}
  {% endif %}
  {% for setting, value in modules.re.findall('[(,](fail_calc|warn_if|error_if|limit|severity)="?([A-Za-z]*)', node.raw_code) %}
    {% if setting != 'severity' %}
      {% do dqc.fail(setting ~ " would override the rule's verdict. Remove it, and set the limit with the rule's own arguments.") %}
    {% elif strength and (value | lower == 'error') != (strength == 'strong') %}
      {% do dqc.fail('strength ' ~ strength ~ ' contradicts severity ' ~ value ~ '. Remove severity.') %}
    {% endif %}
  {% endfor %}

  {% set columns = settled.args.get('columns') or ([args.column_name] if args.column_name else []) %}
  {% set columns = columns | map('trim', '"`') | join(', ') %}
  {% for name, value in dqc.settings('dqc_partition', 'dqc_timezone', 'dqc_time_dialect').items() %}
    {% do spec.vars.update({name: value | string}) %}
  {% endfor %}
  {% do spec.vars.update({'dqc_templates': {args.template: settled.args.sql}}) if args.template %}
  {% do spec.update({'column': columns or none, 'strength': strength, 'dimension': settled.args.get('dimension', kind.dimension),
                     'sentence': dqc.sentence(spec.template, settled, kind.about.replace('#', columns))}) %}
{% endmacro %}


{# A value as JSON can hold it. Jinja in SQL stays as written: at parse time a ref is not yet its table,
   and a project's macro is undefined. #}
{% macro plain(value, raw) %}
  {% if value is none or value is number %}{{ return(value) }}{% endif %}
  {% if raw is string and modules.re.search('[{][{%]|^\\s*(ref|source)\\s*[(].*[)]\\s*$', raw)
        and (value is string or value is undefined or value.identifier is defined) %}
    {{ return(raw if '{{' in raw or '{%' in raw else '{{ ' ~ raw ~ ' }}') }}
  {% endif %}
  {% if value is string or value is not iterable %}{{ return(value | string) }}{% endif %}
  {% set pairs = [] %}
  {% for each in value %}
    {% set key = each if value is mapping else loop.index0 %}
    {% do pairs.append((key | string, dqc.plain(value[key], raw[key] if raw and raw is not string else none))) %}
  {% endfor %}
  {{ return(dict(pairs) if value is mapping else pairs | map('last') | list) }}
{% endmacro %}


{# What a rule measures makes its id; its limits do not, so that an edit of one keeps the rule's history. #}
{% macro rule_id(node, template, args) %}
  {% if not node.name.startswith(('dqc_' ~ template ~ '_', 'dqc_source_' ~ template ~ '_')) %}{{ return(node.name) }}{% endif %}
  {% set target = node.test_metadata.kwargs.model %}
  {% set names = modules.re.findall("'([^']*)'", target) %}
  {% set parts = [names | join('_v') if 'version=' in target else names[-1], template] %}
  {% for value in [args.metric, args.columns or args.column_name, args.baseline, args['format'] if 'format' in args,
                   args.template, args.measure, args.by] if value %}
    {% do parts.append(modules.re.sub('\\W+', '_', value | string).strip('_')) %}
  {% endfor %}
  {% set rest = [args.filter, args.partition, args.sql, args.params, args.to, args.method, args.label,
                 args.positive | string] | select | join('\n') %}
  {{ return((parts + ([local_md5(rest)[:6]] if rest else [])) | join('.')) }}
{% endmacro %}


{% macro sentence(template, settled, about) %}
  {% set args, details = settled.args, [] %}
  {% for name in ('values', 'min', 'max', 'regex', 'format', 'field', 'measure', 'by', 'label') if name in args %}
    {% do details.append(name ~ ': ' ~ (args[name] | join(', ') if args[name] is iterable and args[name] is not string else args[name])) %}
  {% endfor %}
  {% do details.append(args.sql | trim) if settled.metric == 'expression' %}
  {% set subject = about ~ (' (' ~ details | join('; ') ~ ')' if details else '') %}
  {% set claim = 'there is a row' if template == 'table_not_empty'
      else subject ~ (' are as declared' if args.types else ' have not changed') if template == 'schema'
      else subject ~ (' is ' ~ settled.limit if settled.limits[0].good else ' is within limits: ' ~ settled.limit) if settled.limits
      else subject ~ ' is usual for its last ' ~ args.window ~ ' periods (' ~ settled.limit ~ ' standard deviations)' if template == 'anomaly'
      else subject ~ ' stays close to the baseline ' ~ args.baseline | join(', ') ~ ' (' ~ (args.method ~ ' ' if args.method else '') ~ settled.limit ~ ')' %}
  {{ return('Checks that ' ~ claim ~ (', among rows where ' ~ args.filter | trim if args.filter else '') ~ '.') }}
{% endmacro %}
