{# Run time: the project's rules, read from the graph, and the checks that each makes. #}

{# {by_node, by_table}. #}
{% macro rules() %}
  {% set index = dqc.memo('rules') %}
  {% if index %}{{ return(index) }}{% endif %}
  {% set by_node, by_table, taken = {}, {}, {} %}
  {% set names = dqc_runner.job.names if dqc_runner is defined else {} %}
  {% for id, node in graph.nodes | dictsort(true) if id.startswith('test.') and node.config.enabled and 'dqc_rule' in (node.config.get('meta') or {}) %}
    {% set spec = fromjson(node.config.meta.dqc_rule) %}
    {% set table_id = node.get('attached_node') or dqc.parent_named(node, node.test_metadata.kwargs.model) %}
    {% set count = taken.get((table_id, spec.id), 0) + 1 %}
    {% do taken.update({(table_id, spec.id): count}) %}
    {% set rule = dict(spec, id=names.get(id) or spec.id ~ ('~' ~ count if count > 1 else ''), node=node, table_id=table_id,
                       strength=spec.strength or ('weak' if node.config.severity | lower == 'warn' else 'strong')) %}
    {% do by_node.update({id: rule}) %}
    {% do by_table.setdefault(table_id, []).append(rule) %}
  {% endfor %}
  {% do index.update({'by_node': by_node, 'by_table': by_table}) if not index %}
  {{ return(index) }}
{% endmacro %}


{# The parent of a test that a written ref() or source() names. A two-table test lists them in any order. #}
{% macro parent_named(node, written) %}
  {% set parents = node.depends_on.nodes %}
  {% if parents | length == 1 %}{{ return(parents[0]) }}{% endif %}
  {% set words = modules.re.findall('[\'"]([^\'"]*)[\'"]', written) %}
  {% set found = [] %}
  {% for id in parents %}
    {% set parent = graph.nodes.get(id) or graph.sources[id] %}
    {% do found.append(id) if ([parent.source_name, parent.name] == words if id.startswith('source.') else
                               parent.name in words and 'source(' not in written.replace(' ', '')) %}
  {% endfor %}
  {{ return((found | reject('eq', node.get('attached_node')) | list or found or parents)[0]) }}
{% endmacro %}


{# Renders the Jinja that `plain` left as written. #}
{% macro rendered(value) %}
  {% if value is string %}{{ return(render(value) if '{{' in value or '{%' in value else value) }}{% endif %}
  {% if value is not iterable %}{{ return(value) }}{% endif %}
  {% set pairs = [] %}
  {% for each in value %}{% do pairs.append((each, dqc.rendered(value[each] if value is mapping else each))) %}{% endfor %}
  {{ return(dict(pairs) if value is mapping else pairs | map('last') | list) }}
{% endmacro %}


{# dbt's `where`, through get_where_subquery, which projects override to add placeholders of their own. #}
{% macro where_of(node) %}
  {% set own = context['config'] %}
  {% do context.update({'config': node.config}) %}
  {% set subquery = get_where_subquery('dqc_table') %}
  {% do context.update({'config': own}) %}
  {% set found = modules.re.fullmatch('(?is)\\s*[(]\\s*select\\s+[*]\\s+from\\s+dqc_table\\s+where\\s(.*)[)][\\s\\w]*', subquery) %}
  {{ return(found.group(1) if found else dqc.fail("the project's get_where_subquery makes more than a filter of `where`. Use `filter`.")) }}
{% endmacro %}


{# A rule's checks at one clock: one for each partition. #}
{% macro checks(rule, clock, describe=true) %}
  {% do dqc.blame(rule.id) %}
  {% set known = rule.setdefault('checks', {}) %}
  {% set when = (clock.scheduled, clock.cyctime) %}
  {% if when in known %}{{ return(known[when]) }}{% endif %}
  {% if 'settled' not in rule %}
    {% set args = dict(rule.args) %}
    {% do context.update({'dqc_in_argument': true, 'model': rule.node}) %}
    {% for name in ('sql', 'filter', 'params', 'partition', 'to_partition') if name in args %}
      {% do args.update({name: dqc.rendered(args[name])}) %}
    {% endfor %}
    {% do context.update({'dqc_in_argument': false, 'model': builtins.model}) %}
    {% do args.update({'where': dqc.where_of(rule.node)}) if rule.node.config.get('where') %}
    {# One rule is often written on many columns. #}
    {% set alike, key = dqc.memo('settled'), (rule.template, rule.node.package_name, dict(args, column_name='column_name' in args) | string) %}
    {% set settled = alike.get(key) or alike.setdefault(key, dqc.settle(rule.template, args)) %}
    {% set own = dict(settled.args) %}
    {% do own.update({'column_name': args.column_name}) if 'column_name' in args %}
    {% do own.update({'to_id': dqc.parent_named(rule.node, args.to)}) if 'to' in args %}
    {% set table = dqc.table(rule.table_id, describe) %}
    {% set metric = dqc.metric_on(table, settled.metric, own, settled.judge != 'limits') %}
    {% do rule.update({'judge': settled.judge, 'settled': dict(settled, args=own, table=table, metric=metric)}) %}
  {% endif %}

  {% set settled, checks = rule.settled, [] %}
  {% for scope in dqc.scopes_to_check(settled.table, settled.args.get('partition'), clock) %}
    {% if rule.judge == 'drift' and not scope.dated %}
      {% do dqc.fail('distribution_drift reads an earlier partition, and ' ~ settled.table.name ~ ' has no dated one. Set `partition`.') %}
    {% endif %}
    {% do checks.append(dict(settled, rule=rule, scope=scope, clock=clock,
                             baselines=dqc.baselines(settled.table, scope, settled.args) if rule.judge != 'limits' else [])) %}
  {% endfor %}
  {{ return(known.setdefault(when, checks)) }}
{% endmacro %}
