{# A model's ordinary dbt tests, run on the table as it will be. dbt has not compiled them yet, so that is done here. #}

{# Runs each test that can fail the build, and returns the breaches. #}
{% macro audit_tests(audit) %}
  {% set id, clock, breaches = audit.node.unique_id, dqc.run_clock(), [] %}
  {% for test in dqc.ordinary_tests().get(id, []) if dqc.takes_part(audit, test) %}
    {% set found, rule = {}, {'id': test.name, 'node': test} %}
    {% do dqc.blame(test.name) %}
    {% call dqc.attempt_with_words(found) %}{% do found.update(dqc.run_test(audit, test)) %}{% endcall %}
    {% set report = dqc.error_report(clock, found.error) if 'error' in found else dqc.report(clock, none, [found]) %}
    {% do audit.reports.update({test.unique_id: report}) %}
    {% for result in dqc.unwaived(rule, report, audit.node.name) %}
      {% do breaches.append(dict(result, rule=rule)) %}
    {% endfor %}
  {% endfor %}
  {{ return(breaches) }}
{% endmacro %}


{# The tests of severity `error` that are not dqc's, by each table that they read. #}
{% macro ordinary_tests() %}
  {% set known, by_table = dqc.memo('ordinary tests'), {} %}
  {% for id, node in graph.nodes.items() if not known and id.startswith('test.') and node.config.enabled
      and node.config.severity | lower == 'error' and node.config.fail_calc != 'dqc_level' %}
    {% for parent in node.depends_on.nodes %}{% do by_table.setdefault(parent, []).append(node) %}{% endfor %}
  {% endfor %}
  {{ return(known.setdefault('by table', by_table)) }}
{% endmacro %}


{% macro takes_part(audit, test) %}
  {% if test.get('test_metadata') and test.get('attached_node') != audit.node.unique_id %}{{ return(false) }}{% endif %}
  {% set order, why = dqc.order_of_others(audit, test), [] %}
  {% for id in test.depends_on.nodes if id in graph.nodes and graph.nodes[id].config.materialized == 'ephemeral' %}
    {% do why.append('it reads an ephemeral model') %}
  {% endfor %}
  {% do why.append("it reads a table that dbt may build later. Add '-- depends_on:' with its ref") if order == 'any' %}
  {% do log('dqc: %s runs only after %s is published: %s.' % (test.name, audit.node.name, why[0]), info=true) if why %}
  {{ return(order == 'before' and not why) }}
{% endmacro %}


{# A test may put the table's name before a column. Unless it also has that name as an alias, the name is changed. #}
{% macro requalified(audit, sql) %}
  {% set name = '(?i)(?<![\\w."`\'])["`]?' ~ modules.re.escape(audit.target.identifier) ~ '["`]?' %}
  {% if modules.re.search(name ~ '(?![\\w."`])', sql)
      or audit.target.identifier in (audit.target.schema, audit.target.database) %}
    {{ return(sql) }}
  {% endif %}
  {{ return(modules.re.sub(name ~ '[.]', dqc.audited_rows(audit, []).identifier ~ '.', sql)) }}
{% endmacro %}


{% macro run_test(audit, test) %}
  {% set sql, settings = dqc.requalified(audit, dqc.compile_test(audit, test) | trim), test.config %}
  {% do dqc.before_scan(audit.table) %}
  {% set counted = get_test_sql(sql ~ '\n', settings.fail_calc, settings.warn_if, settings.error_if, settings.limit) %}
  {% set failures, warns, fails = dqc.fetch(counted)[0] | map('string') | map('lower') %}
  {% set verdict = 'red' if fails in ('true', '1') else 'orange' if warns in ('true', '1') else 'pass' %}
  {{ return({'verdict': verdict, 'value': failures | int, 'query': sql if verdict != 'pass' else none,
             'message': '%d failing row%s' % (failures | int, '' if failures | int == 1 else 's')}) }}
{% endmacro %}


{# Renders a test with the members of the context that would be its own. #}
{% macro compile_test(audit, test) %}
  {% set outer, rows, sql = dict(context), dqc.audited_rows(audit, []), [] %}
  {% do context.update(model=test) %}
  {% do context.update(context.get(test.package_name) or {}) if test.package_name != audit.node.package_name %}
  {% set written = dict(test.test_metadata.kwargs) if test.get('test_metadata') else {} %}
  {% set found = {} %}
  {% call dqc.attempt_with_words(found) %}
    {% set arguments = {} %}
    {% for name, value in written.items() if name != 'model' %}
      {% do arguments.update({name: value if name == 'column_name' else dqc.rendered_argument(value)}) %}
    {% endfor %}
    {% set where = test.config.get('where') %}
    {% do arguments.update(model='(select * from %s where %s) dbt_subquery' % (rows, dqc.where_of(test))
        if where else rows) %}
    {% do context.update(_dbt_generic_test_kwargs=arguments) %}
    {% do sql.append(render(test.raw_code)) %}
  {% endcall %}
  {% for name in context | list if name not in outer %}{% do context.pop(name) %}{% endfor %}
  {% do context.update(outer) %}
  {{ return(sql[0] if sql else dqc.fail('it cannot be compiled for the audit: ' ~ found.error)) }}
{% endmacro %}


{# An argument as dbt hands it to a generic test: a lone expression keeps its type. #}
{% macro rendered_argument(value) %}
  {% if value is not string %}
    {% set pairs = [] %}
    {% for each in (value if value is iterable else []) %}
      {% do pairs.append((each, dqc.rendered_argument(value[each] if value is mapping else each))) %}
    {% endfor %}
    {{ return(dict(pairs) if value is mapping else pairs | map('last') | list if value is iterable else value) }}
  {% endif %}
  {% set lone = modules.re.fullmatch('\\s*((?:env_var|ref|var|source|doc)\\s*[(].+[)])\\s*', value)
                or modules.re.fullmatch('(?s)[{][{]((?:(?![}][}]).)*)[}][}]', value) %}
  {% if not lone %}{{ return(dqc.rendered(value)) }}{% endif %}
  {% do context.update(dqc_values=[]) %}
  {% do render('{% do dqc_values.append(' ~ lone[1] ~ ') %}') %}
  {{ return(context.dqc_values[0]) }}
{% endmacro %}
