{# Metrics in seconds: how old the newest row is, and how late rows arrive. #}

{# The Unix time that ages count up to: the scheduled time in a dated partition once it has come, else now. #}
{% macro reference_time(scope) %}
  {% set clock, now = scope.clock, modules.datetime.datetime.now(modules.pytz.utc).timestamp() %}
  {{ return([dqc.epoch(dqc.add_months(clock.scheduled, clock.months)), now] | min if scope.dated else now) }}
{% endmacro %}


{# The newest of the values on the local clock, and of the others. #}
{% macro age_terms(terms, table, metric, scope, filter) %}
  {% set column = metric.columns[0] %}
  {% set time = dqc.time_of(column) %}
  {% if column.kind in ('date', 'timestamp') %}
    {% set newest = column.reading.micros.replace('%s', 'max(' ~ dqc.only(filter, column.sql) ~ ')') %}
    {% do terms.update({'newest_local' if time.local else 'newest': ('scan', newest)}) %}
  {% else %}
    {% for name, rows in ([('newest_local', time.local), ('newest', 'not ' ~ time.local)] if time.local else [('newest', none)]) %}
      {% do terms.update({name: ('scan', 'max(' ~ dqc.only(dqc.all_of(filter, rows), time.micros) ~ ')')}) %}
    {% endfor %}
  {% endif %}
  {% do terms.update({'unread': dqc.unread_term(column, time, filter)}) if time.unreadable %}
{% endmacro %}


{% macro age_value(seen, got, table, metric, scope) %}
  {% set instants = [] %}
  {% for name in ('newest', 'newest_local') if dqc.number(got.get(name)) %}
    {% set micros = dqc.inexact(dqc.number(got[name])) | int %}
    {% do instants.append(micros - (dqc.offsets(dqc.moment_at(micros))[0] * 1000000 if name == 'newest_local' else 0)) %}
  {% endfor %}
  {% if not instants %}{{ return(none) }}{% endif %}
  {% set newest = instants | max %}
  {% set ahead = newest // 1000000 - modules.datetime.datetime.now(modules.pytz.utc).timestamp() | int %}
  {% if ahead > 600 %}
    {% do seen.update({'error': 'the newest ' ~ metric.columns[0].name ~ ' is ' ~ dqc.show_seconds([ahead, 1]) ~ ' in the future when read as '
                                ~ dqc.zone() ~ '. Set the var dqc_timezone to the zone of the data, or filter such rows out.'}) %}
  {% else %}
    {% do seen.update({'value': [[(dqc.reference_time(scope) * 1000) | round | int * 1000 - newest, 0] | max, 1000000]}) %}
  {% endif %}
{% endmacro %}


{# {columns, times, counted, offset}. Without a dated partition only recent arrivals count, or one late row would keep
   the rule red for ever. `offset` is the clock's at the reference time, in microseconds. #}
{% macro delay_parts(table, metric, scope, filter) %}
  {% set columns, times, recent = [metric.columns[0], dqc.column_of(table, metric.args.arrival)], [], [] %}
  {% for column in columns %}
    {% do dqc.require_kind(metric.name, column, metric.kind.kinds, '`arrival`') %}
    {% do times.append(dqc.time_of(column)) %}
  {% endfor %}
  {% set reference = dqc.reference_time(scope) | int %}
  {% if 'recent' in metric.args or not scope.dated %}
    {% set since = dqc.moment_at((reference - dqc.inexact(dqc.seconds(metric.args.get('recent', '5min'))) | int) * 1000000) %}
    {% do recent.append(times[1].micros ~ ' >= ' ~ dqc.time_bound(times[1], since ~ 'Z')) %}
  {% endif %}
  {% set offset = modules.datetime.datetime.fromtimestamp(reference, dqc.zone()).utcoffset().total_seconds() | int * 1000000 %}
  {{ return({'columns': columns, 'times': times, 'counted': dqc.all_of(filter, *recent), 'offset': offset}) }}
{% endmacro %}


{# The scan takes the clock's offset for constant, and finds the first and last local time to show whether it was. #}
{% macro delay_terms(terms, table, metric, scope, filter) %}
  {% set parts = dqc.delay_parts(table, metric, scope, filter) %}
  {% set longest = dqc.longest_delay(parts.times, [(none, parts.offset)], parts.counted) %}
  {% do terms.update({'arrivals': ('scan', 'count(' ~ dqc.only(parts.counted, 1) ~ ')'),
                      'timed': ('scan', 'count(' ~ parts.columns[1].sql ~ ')'), 'longest': ('scan', longest)}) %}
  {% for time in parts.times %}
    {% set column, side = parts.columns[loop.index0], loop.cycle('', '_arrival') %}
    {% do terms.update({'unread' ~ side: dqc.unread_term(column, time, filter)}) if time.unreadable %}
    {% for end in ('min', 'max') if time.local %}
      {% do terms.update({end ~ side: ('scan', end ~ '(' ~ dqc.only(parts.counted, time.micros) ~ ')')}) %}
    {% endfor %}
  {% endfor %}
{% endmacro %}


{% macro longest_delay(times, steps, counted) %}
  {% set instants = [] %}
  {% for time in times %}
    {% set offset = [] if time.local is not string else ['when not ' ~ time.local ~ ' then 0'] %}
    {% for start, size in steps[:0:-1] %}{% do offset.append('when ' ~ time.micros ~ ' >= ' ~ start ~ ' then ' ~ size) %}{% endfor %}
    {% set offset = 'case ' ~ offset | join(' ') ~ ' else ' ~ steps[0][1] ~ ' end' if offset else '(' ~ steps[0][1] ~ ')' %}
    {% do instants.append('(' ~ time.micros ~ (' - ' ~ offset if time.local else '') ~ ')') %}
  {% endfor %}
  {{ return('max(' ~ dqc.only(counted, instants[1] ~ ' - ' ~ instants[0]) ~ ')') }}
{% endmacro %}


{% macro delay_value(seen, got, table, metric, scope) %}
  {% set ends = [] %}
  {% for name in ('min', 'max', 'min_arrival', 'max_arrival') if dqc.number(got.get(name)) %}
    {% do ends.append(dqc.inexact(dqc.number(got[name])) | int) %}
  {% endfor %}
  {% set parts = dqc.delay_parts(table, metric, scope, dqc.expand_time(metric.filter, scope.clock)) if ends else none %}
  {% set steps = dqc.offset_steps(ends | min, ends | max) if ends else [] %}
  {% set is_exact = not steps or steps | map('last') | list == [parts.offset] %}
  {% set longest = dqc.number(got.longest if is_exact else dqc.delay_across_changes(table, scope, parts, steps)) %}
  {% do seen.update({'value': longest and [longest[0], longest[1] * 1000000], 'idle': got.timed | int > 0 and not got.arrivals | int}) %}
  {% if longest and longest[0] < -600000000 * longest[1] %}
    {% do seen.update({'value': none, 'error': 'every ' ~ metric.args.arrival ~ ' is ' ~ dqc.show_seconds([0 - longest[0], longest[1] * 1000000])
                       ~ ' or more before its ' ~ metric.columns[0].name ~ '. Swap the two, or set the var dqc_timezone to the zone of the data.'}) %}
  {% endif %}
  {% do seen.update({'error': dqc.unread_message(metric.args.arrival, got.unread_arrival), 'value': none}) if got.unread_arrival %}
{% endmacro %}


{% macro delay_across_changes(table, scope, parts, steps) %}
  {% set cells, named = [], [] %}
  {% for time in parts.times %}
    {% do cells.append(time.micros ~ ' as dqc_time_' ~ loop.index) %}
    {% do cells.append(time.local ~ ' as dqc_local_' ~ loop.index) if time.local is string %}
    {% do named.append({'micros': 'dqc_time_' ~ loop.index, 'local': 'dqc_local_' ~ loop.index if time.local is string else time.local}) %}
  {% endfor %}
  {% do dqc.before_scan(table) %}
  {{ return(dqc.fetch('select ' ~ table.dialect.text % dqc.longest_delay(named, steps, none) ~ ' as longest from (select ' ~ cells | join(', ')
                      ~ ' from ' ~ dqc.rows_of(table, [scope])
                      ~ ' where ' ~ dqc.all_of(scope.where, parts.counted) ~ ') dqc_times')[0][0]) }}
{% endmacro %}
