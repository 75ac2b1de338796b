{# Building the select aside: which of its rows are taken, and which published rows they will replace. #}

{# Sets audit.build, and audit.where, which is none if all rows are replaced. #}
{% macro build_aside(audit, sql) %}
  {% set dialect, meta = dqc.dialect(), dqc.checked_meta(audit.node) %}
  {% do run_query(config.get('sql_header')) if config.get('sql_header') %}
  {% do get_assert_columns_equivalent(sql) if config.get('contract').enforced %}
  {% set select = '(\n' ~ sql ~ '\n) dqc_model' %}
  {% if not dialect.nests_with and modules.re.search('(?i)\\bwith\\b', sql) %}
    {% set select = dqc.aside(audit, '_with', 'view') %}
    {% do run_query('create view ' ~ select ~ ' as\n' ~ sql) %}
  {% endif %}
  {% set table = dqc.new_table(audit.node.unique_id, audit.node.name, select | string, meta) %}
  {% set columns = dqc.table_columns(audit.target) if audit.old else dict(dqc.described(table, '*')) %}
  {% do table.update(columns=columns or none) %}
  {% do audit.update(layout=dqc.published_layout(audit, table)) %}
  {% set is_whole = audit.is_refresh or not (audit.layout.levels or audit.layout.predicate) %}

  {% set scopes, days = [], range(meta.lookback | default(0) | int + 1) %}
  {% for clock in ([] if is_whole or audit.is_empty_run else dqc.clocks_back(days)) %}
    {% do scopes.extend(dqc.scopes_to_check(table, audit.layout.text, clock)) %}
  {% endfor %}
  {% set where = '1 = 0' if audit.is_empty_run else dqc.any_of(scopes | unique(true, 'where') | list) if scopes %}
  {% do audit.update(build=dqc.aside(audit, ''), is_whole=is_whole, meta=meta) %}
  {% call statement('main') %}
    create table {{ audit.build }} {{ dialect.aside_format }} as
    select * from {{ select }}{{ ' where ' ~ where if where }}
  {% endcall %}
  {% do dqc.commit() %}
  {% do dqc.drop_aside(audit, 'view') %}
  {% do dqc.fit_columns(audit) %}
  {% do audit.update(where='1 = 0' if audit.is_empty_run and not audit.is_refresh else none) %}
{% endmacro %}


{# The table's own partition; else the project's, if the table has its columns; else the date that its rules name. #}
{% macro published_layout(audit, table) %}
  {% set layout = dqc.layout(table.partition) %}
  {% set columns = (table.columns or {}) | map('lower') | list %}
  {% set keys = layout.levels | map('first') | map('trim', '"`') | map('lower') | list %}
  {% set lacks_keys = columns and keys | reject('in', columns) | list %}
  {% if table.meta.get('partition') is not none or layout.predicate or (keys and not lacks_keys) %}
    {{ return(layout) }}
  {% endif %}
  {% set named = {} %}
  {% for rule in dqc.rules().by_table.get(table.id, []) if 'partition' in rule.args and rule.strength != 'info' %}
    {% set own, dated = dqc.layout(dqc.rendered(rule.args.partition)), [] %}
    {% for level in own.levels if '$' in level[1] %}{% do dated.append(level | join('=')) %}{% endfor %}
    {% do named.update({dated | join('/') or own.text: true}) if own.anchor or '{{' in rule.args.partition | string %}
  {% endfor %}
  {% if named | length > 1 %}
    {% do dqc.fail('its rules name different partitions. Say in meta.dqc.partition which one a build replaces.') %}
  {% endif %}
  {{ return(dqc.layout(named | first if named else none)) }}
{% endmacro %}


{# The clocks that lie these numbers of days or months before the run's. 0 is the run's own. #}
{% macro clocks_back(counts, unit='day') %}
  {% set own, clocks = dqc.run_clock(), [] %}
  {% for count in counts %}
    {% set day = dqc.read_time(own.bizdate) if count %}
    {% do clocks.append(own if not day else dqc.clock(
        dqc.add_months(day, 0 - count) if unit == 'month' else day - modules.datetime.timedelta(days=count), none)) %}
  {% endfor %}
  {{ return(clocks) }}
{% endmacro %}


{# The clocks of the build's partitions, the run's own first. Sets audit.scopes and audit.where to those partitions.
   Other dates come from `lookback` or a full refresh, and count only where the build has rows. #}
{% macro dates_in_build(audit, table) %}
  {% set clock, text = dqc.run_clock(), audit.layout.text %}
  {% set clocks, scopes = [clock], dqc.scopes_to_check(table, text, clock) %}
  {% set lookback, grain = audit.meta.lookback | default(0) | int, scopes[0].grain %}
  {% set is_refresh = audit.is_refresh and scopes[0].dated %}
  {% set most = 64 if audit.layout.predicate else {'hour': 40, 'month': 120}.get(grain, 1000) %}
  {% set rounds = [range(-2, 9), range(-31, [64, most] | min), range(-31, most)] if is_refresh
                  else [range(1, lookback + 1)] if lookback and scopes[0].dated else [] %}
  {% set total = dqc.count_rows(audit.build) if is_refresh else none %}
  {% set built = dqc.new_table(table.id, table.name, audit.build.render(), {}) %}
  {% do built.update(columns=table.columns, meta=table.meta) %}
  {% set counter, rows = dqc.metric_on(built, 'row_count', {}, false), {} %}
  {% for counts in rounds if not rows or rows.values() | sum < total %}
    {% set others = dqc.clocks_back(counts, grain if is_refresh else 'day') %}
    {% set found = {} %}
    {% for each in [clock] + others + ([dqc.clock(clock.bizdate, none)] if is_refresh else []) %}
      {% for scope in dqc.scopes_to_check(built, text, each) if scope.where not in rows %}
        {% do found.setdefault(scope.where, (each, scope)) %}
      {% endfor %}
    {% endfor %}
    {% set seen = dqc.observe(built, counter, found.values() | map('last') | list) %}
    {% for each, scope in found.values() %}
      {% do rows.update({scope.where: seen[loop.index0].rows}) %}
      {% do scopes.append(scope) if rows[scope.where] and each is not sameas clock %}
      {% do clocks.append(each) if rows[scope.where] and each not in clocks %}
    {% endfor %}
  {% endfor %}
  {% if is_refresh and rows.values() | sum < total %}
    {% do log('dqc: %s: %d rows lie in no partition near the date, so no dated rule judges them.'
              % (table.name, total - rows.values() | sum), info=true) %}
  {% endif %}
  {% do audit.update(scopes=scopes, wheres={}.fromkeys(scopes | map(attribute='where'))) %}
  {% do audit.update(where=none if audit.is_whole else dqc.any_of(scopes)) %}
  {{ return(clocks) }}
{% endmacro %}
