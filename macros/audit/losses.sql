{# A select that was written for an incremental model can lose or double rows when it replaces them. No rule would
   notice, so these look for the signs, and fail the build. #}

{% macro refuse_losses(audit, table) %}
  {% if audit.is_refresh %}{{ return(none) }}{% endif %}
  {% if not audit.is_whole %}
    {% do dqc.refuse_empty(audit, table) %}
    {% do dqc.refuse_moved_keys(audit, table) if audit.old %}
  {% elif audit.old and audit.meta.get('partition') is none %}
    {% set sign = dqc.sign_of_increments(audit, table) %}
    {% if sign %}
      {% do dqc.fail('it has no partition, and %s. Replacing the whole table could lose rows.' % sign
                     ~ ' Set meta.dqc.partition: like dt=$[yyyymmdd-1], or to none if each build holds every row.') %}
    {% endif %}
  {% endif %}
{% endmacro %}


{# A rule on the partition judges an empty one. Without such a rule, it is refused here. #}
{% macro refuse_empty(audit, table) %}
  {% set rules = dqc.rules().by_table.get(table.id, []) | rejectattr('template', 'in', ('schema', 'custom_sql')) %}
  {% for rule in rules if rule.strength != 'info' %}
    {% set layout = dqc.layout(dqc.rendered(rule.args.get('partition', table.partition))) %}
    {% if layout.anchor or layout.text == audit.layout.text %}{{ return(none) }}{% endif %}
  {% endfor %}
  {% if audit.meta.get('allow_empty') is not true
      and not dqc.fetch('select 1 as found from %s limit 1' % audit.build) %}
    {% do dqc.fail('its select gives no rows in %s, so nothing was published.' % audit.scopes[0].label
                   ~ ' Check how the column spells the date. If it may be empty, set meta.dqc.allow_empty: true.') %}
  {% endif %}
{% endmacro %}


{# An upsert moves a key from one date to another. Replacing one date would leave it in both. #}
{% macro refuse_moved_keys(audit, table) %}
  {% set keys, strategy = config.get('unique_key') or [], config.get('incremental_strategy') %}
  {% set keys = (keys.split(',') if keys is string else keys) | map('trim') | list %}
  {% set is_upsert = strategy not in ('append', 'insert_overwrite')
      and (strategy or table.dialect.publish_by != 'files') %}
  {% set levels = audit.layout.levels | map('first') | map('lower') | list %}
  {% if not (keys and is_upsert) or (levels and not levels | reject('in', keys | map('lower') | list) | list) %}
    {{ return(none) }}
  {% endif %}
  {% set named, names = [], [] %}
  {% for key in keys %}
    {% do names.append('dqc_%d' % loop.index) %}
    {% do named.append(key ~ ' as ' ~ names[-1]) %}
  {% endfor %}
  {% set sides = 'select %s, case when %s then 1 else 0 end as dqc_side from %s'
                 % (named | join(', '), audit.where, dqc.audited_rows(audit, [])) %}
  {% set moved = dqc.fetch('select %s from (%s) dqc_keys where dqc_1 is not null' % (names | join(', '), sides)
                           ~ ' group by %s having min(dqc_side) < max(dqc_side) limit 1' % names | join(', ')) %}
  {% if moved %}
    {% do dqc.fail('its unique_key is also in another partition, as in an upsert, and publishing would double it.'
                   ~ ' Set meta.dqc.partition to none and select every row, or remove unique_key if it may repeat.') %}
  {% endif %}
{% endmacro %}


{# Why the select may give only new rows, or none. #}
{% macro sign_of_increments(audit, table) %}
  {% if 'is_incremental' in model.raw_code %}
    {% set is_short = dqc.count_rows(audit.build) < dqc.count_rows(audit.target) %}
    {{ return('without is_incremental() it selects fewer rows than the table has' if is_short else none) }}
  {% endif %}
  {% for name in ('unique_key', 'incremental_strategy') if config.get(name) %}{{ return('it has ' ~ name) }}{% endfor %}
  {% for name, type in table.columns.items() if name | lower in dqc.by_name(audit.old)
      and (dqc.reading_of(type).kind in ('date', 'timestamp', 'instant')
           or modules.re.search('(?i)(^|_)(dt|ds|pt|day|(biz)?date)$', name)) %}
    {% set first, last = dqc.span_of_days(table, audit.build, name) %}
    {% set oldest, newest = dqc.span_of_days(table, audit.target, name) if first and first == last else (none, none) %}
    {% if oldest and oldest < newest <= first and dqc.count_rows(audit.build) < dqc.count_rows(audit.target) %}
      {{ return('its select has only the newest day of %s, while the table has earlier ones' % name) }}
    {% endif %}
  {% endfor %}
  {{ return(none) }}
{% endmacro %}


{% macro span_of_days(table, relation, name) %}
  {% set text, ends = table.dialect.text, [] %}
  {% for end in ('min', 'max') %}
    {% do ends.append('substr(%s, 1, 10) as dqc_%s' % (text % (end ~ '(' ~ dqc.quoted(name) ~ ')'), end)) %}
  {% endfor %}
  {% do dqc.before_scan() %}
  {{ return(dqc.fetch('select %s from %s' % (ends | join(', '), relation))[0] | list) }}
{% endmacro %}


{% macro count_rows(relation) %}
  {% do dqc.before_scan() %}
  {{ return(dqc.fetch('select count(*) as dqc_rows from ' ~ relation)[0][0] | int) }}
{% endmacro %}
