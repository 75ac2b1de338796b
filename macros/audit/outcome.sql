{# What an audit leaves for others: an error if it rejects the build, reports for the rules' test nodes, and a
   summary for the runner. #}

{% macro reject(audit, breaches) %}
  {% set lines, days = [], dqc.days_to_keep(at_least=1) %}
  {% for breach in breaches[:10] %}
    {% set place = ' [' ~ breach.partition ~ ']' if breach.partition else '' %}
    {% do lines.append('%s: %s%s: %s' % (breach.verdict, breach.rule.id, place, breach.message)) %}
    {% do lines.append('  bad rows: ' ~ breach.query) if breach.query and not breach.empty and loop.index <= 3 %}
  {% endfor %}
  {% do lines.append('and %d more' % (breaches | length - 10)) if breaches[10:] %}
  {% set message = 'the published table is untouched, and the rejected build stays in %s for %d day%s.'
                   % (audit.build, days, '' if days == 1 else 's') %}
  {% set unordered = breaches | map(attribute='rule') | selectattr('order', 'eq', 'any') | list %}
  {% set advice = ' %s reads a model that may be built later: add -- depends_on: with its ref to %s.'
                  % (unordered[0].id, audit.node.name) if unordered else '' %}
  {% do audit.update(state='rejected', message=message ~ advice) %}
  {% do log('dqc_rejected ' ~ tojson(dqc.audit_summary(audit)), info=true) if dqc_runner is defined %}
  {% do dqc.fail(([audit.message] + lines) | join('\n')) %}
{% endmacro %}


{# Keeps the reports that still hold, so that the rules measure nothing again. Their queries now name the table. #}
{% macro keep_reports(audit) %}
  {% set kept, target = {}, audit.target.render() %}
  {% for id in audit.final %}
    {% set report = kept.setdefault(id, audit.reports[id]) %}
    {% for result in (report.earlier or []) | sum(attribute='results', start=report.results) if result.query %}
      {% do result.update(query=result.query.replace((audit.view or target) | string, target)) %}
      {% do result.update(query=result.query.replace(audit.build.render(), target)) %}
    {% endfor %}
  {% endfor %}
  {% do audit.update(handed_over=kept) %}
  {% do dqc.memo('audited').update(kept) %}
{% endmacro %}


{% macro audit_summary(audit) %}
  {{ return({'model': audit.node.unique_id, 'state': audit.state, 'message': audit.get('message'),
             'build': audit.build.render() if audit.build else none,
             'by_partition': audit.is_whole is false and audit.layout.anchor is not none,
             'is_new': audit.is_new,
             'keeps_rows': audit.where == '1 = 0',
             'reports': audit.reports if audit.state == 'rejected' else audit.get('handed_over', {})}) }}
{% endmacro %}


{# At the end of the run. A model's result is the one place in run_results.json that outlives its error. #}
{% macro end_audits(results) %}
  {% set audits = dqc.memo('audits') %}
  {% for result in results if result.node.unique_id in audits %}
    {% do result.adapter_response.update(dqc_audit=dqc.audit_summary(audits[result.node.unique_id])) %}
  {% endfor %}
  {% for audit in audits.values() if audit.state != 'published' %}
    {# What was measured in rows that nobody published is no baseline. #}
    {% for key, note in dqc.memo('notes').items() | list if note.table_id == audit.node.unique_id %}
      {% do note.update(metric_key=none, measured=none) if note.rule_name else dqc.memo('notes').pop(key) %}
    {% endfor %}
    {% call dqc.attempt_sql([]) %}
      {% do dqc.unlock_files(audit) %}
      {% do dqc.drop_aside(audit, 'view') ~ dqc.drop_aside(audit, 'table') if audit.state == 'building' %}
    {% endcall %}
  {% endfor %}
  {% do dqc.drop_old_builds(audits.values()) %}
{% endmacro %}
