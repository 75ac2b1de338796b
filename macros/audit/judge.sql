{# Judging a build before it is published. #}

{# Fills audit.reports, by test node. Raises if a strong rule is red or errs and is not waived. #}
{% macro judge_build(audit) %}
  {% set table = dqc.audited_table(audit) %}
  {% set clocks, own_ref = dqc.dates_in_build(audit, table), context.ref %}
  {% do dqc.refuse_losses(audit, table) %}
  {% do context.update(dqc_audit=audit, ref=dqc.audit_ref) %}
  {% set rules, breaches = [], [] %}
  {% for rule in dqc.rules().by_table.get(table.id, []) if 'table_size' not in (rule.template, rule.args.metric) %}
    {% set order = dqc.order_of_others(audit, rule.node) %}
    {% do rules.append(dict(rule, order=order))
        if order == 'before' or (order == 'any' and rule.strength == 'strong') %}
  {% endfor %}
  {% do dqc.share_scans(table.id, rules, clocks) if rules %}

  {% for rule in rules %}
    {% set report = dqc.audit_report(audit, rule, clocks) %}
    {% do audit.reports.update({rule.node.unique_id: report}) %}
    {% do audit.final.append(rule.node.unique_id) if rule.order == 'before' and 'error' not in report %}
    {% for result in (dqc.unwaived(rule, report, table.name) if rule.strength == 'strong' else []) %}
      {% do breaches.append(dict(result, rule=rule)) %}
    {% endfor %}
  {% endfor %}
  {% do breaches.extend(dqc.audit_tests(audit)) %}
  {% do context.update(dqc_audit=none, ref=own_ref, model=builtins.model, dqc_in_argument=false) %}
  {% do dqc.blame(table.name) %}
  {% do dqc.reject(audit, breaches) if breaches %}
  {% do dqc.execute_write('select 1') if dqc.dialect().after_write %}{# ends the snapshot that the rules read #}
{% endmacro %}


{# The model's table, whose rows come from the build. It keeps the published name, and so the published history. #}
{% macro audited_table(audit) %}
  {% set node, kept = audit.node, dqc.by_name(audit.columns) %}
  {% set table = dqc.new_table(node.unique_id, node.name, audit.target.render(), audit.meta) %}
  {% set columns = {} %}
  {% for name, type in dqc.table_columns(audit.build).items() if name | lower in kept %}
    {% do columns.update({name: type}) %}
  {% endfor %}
  {% do table.update(relation=audit.target, declared=node.columns, columns=columns, audit=audit) %}
  {% set arguments = dqc.rules().by_table.get(table.id, []) | map(attribute='args') | list | string %}
  {# A rule's own SQL may put the table's name before a column. #}
  {% set is_named = (audit.target.identifier ~ '.') | lower in arguments | lower %}
  {% do audit.update(table=table, alias=' ' ~ dqc.quoted(audit.target.identifier) if is_named else '') %}
  {{ return(table) }}
{% endmacro %}


{# What follows `from` in a query of these scopes of an audited table; with no scopes, of any rows. #}
{% macro audited_rows(audit, scopes) %}
  {% set are_built = [] %}
  {% for scope in scopes %}
    {% do are_built.append(scope.where in audit.wheres if scope.layout.text == audit.layout.text else none) %}
  {% endfor %}
  {% if are_built and are_built | reject | list == [] %}{{ return(audit.build) }}{% endif %}
  {% if are_built and are_built | reject('false') | list == [] and audit.columns | sort == audit.old | sort %}
    {{ return(audit.target) }}
  {% endif %}
  {% if audit.is_whole or not audit.old %}{{ return(audit.build) }}{% endif %}
  {% if 'view' not in audit %}
    {% set view = dqc.aside(audit, '_view', 'view') %}
    {% do dqc.execute_write('create view ' ~ view ~ ' as ' ~ dqc.select_after(audit, audit.old)) %}
    {% do audit.update(view=view) %}
  {% endif %}
  {{ return(audit.view) }}
{% endmacro %}


{# `ref` in a rule or a test: the model is as it will be, and other models need not be its parents. #}
{% macro audit_ref() %}
  {% set audit = context.dqc_audit %}
  {% set found = dqc.resolve_ref(builtins.ref, audit.node.package_name, varargs, kwargs) %}
  {{ return(dqc.audited_rows(audit, []) if found.unique_id == audit.node.unique_id
            else builtins.ref.create_relation(found)) }}
{% endmacro %}


{# When the other tables that a test reads are built: `before` the model, `after` it, or at `any` time in this run. #}
{% macro order_of_others(audit, test) %}
  {% set id, orders = audit.node.unique_id, [] %}
  {% set in_run = dqc_runner.job.to_build if dqc_runner is defined else selected_resources or graph.nodes %}
  {% for other in test.depends_on.nodes if other != id and other in graph.nodes %}
    {% set above = dqc.nodes_above(other) %}
    {% set unbuilt = (above | list + [other]) | reject('in', dqc.nodes_above(id)) | select('in', graph.nodes) | list %}
    {% do orders.append('after' if id in above else 'any' if unbuilt | select('in', in_run) | list else 'before') %}
  {% endfor %}
  {{ return('after' if 'after' in orders else 'any' if 'any' in orders else 'before') }}
{% endmacro %}


{% macro nodes_above(id) %}
  {% set known, found, waiting = dqc.memo('above'), {}, [id] %}
  {% for _ in range(graph.nodes | length) if id not in known %}
    {% if not waiting %}{% break %}{% endif %}
    {% for parent in graph.nodes[waiting.pop()].depends_on.nodes or []
        if parent in graph.nodes and parent not in found %}
      {% do found.update({parent: true}) %}
      {% do waiting.append(parent) %}
    {% endfor %}
  {% endfor %}
  {{ return(known.setdefault(id, found)) }}
{% endmacro %}


{# The rule's report for the run's date. A breach on another date of the build takes the place of a pass.
   The other dates of a lookback that passed are in `earlier`, so that they need no new check. #}
{% macro audit_report(audit, rule, clocks) %}
  {% set report, breaches, earlier = dqc.guarded_report(rule, clocks[0]), [], [] %}
  {% for clock in (clocks[1:] if report.grain and rule.strength == 'strong' else []) %}
    {% set other = dqc.guarded_report(rule, clock) %}
    {% set verdicts = other.results | map(attribute='verdict') | list %}
    {% do breaches.extend(dqc.unwaived(rule, other, audit.node.name) | rejectattr('empty')) %}
    {% do earlier.append(other) if not audit.is_refresh and 'red' not in verdicts and 'error' not in verdicts %}
  {% endfor %}
  {% for breach in breaches[:1] if not dqc.unwaived(rule, report, audit.node.name) %}
    {% set message = 'in %s, which this build also writes: %s' % (breach.partition or 'another date', breach.message) %}
    {% do report.results[0].update(verdict=breach.verdict, message=message, query=breach.query, value=breach.value,
                                   baselines=[], bands={}, empty=false) %}
  {% endfor %}
  {{ return(dict(report, earlier=earlier) if earlier else report) }}
{% endmacro %}


{% macro guarded_report(rule, clock) %}
  {% set found = {} %}
  {% call dqc.attempt_with_words(found) %}{% do found.update(dqc.judged(rule, clock)) %}{% endcall %}
  {% if 'error' not in found %}{{ return(found) }}{% endif %}
  {% do dqc.note_error(rule, clock, found.error) %}
  {{ return(dqc.error_report(clock, found.error, context.dqc_partition)) }}
{% endmacro %}


{% macro error_report(clock, error, partition=none) %}
  {% set result = {'verdict': 'error', 'partition': partition, 'message': context.dqc_failure or error} %}
  {{ return(dict(dqc.report(clock, none, [result]), error=true)) }}
{% endmacro %}
