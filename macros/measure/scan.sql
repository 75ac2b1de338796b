{# Turns (metric, scope) pairs into the fewest queries. No term is fetched twice in one invocation. #}

{# The predicate for any of these scopes, as an IN list where only one level differs, which every engine prunes by. #}
{% macro any_of(scopes) %}
  {% if scopes | length == 1 %}{{ return(scopes[0].where) }}{% endif %}
  {% set fixed, varied = [], [] %}
  {% for level in scopes[0].levels %}
    {% set across = scopes | map(attribute='levels.' ~ loop.index0) | list %}
    {% do fixed.append(level.where) if across | unique(true, 'where') | list | length == 1 else varied.append(across) %}
  {% endfor %}
  {% if varied | length == 1 and none not in varied[0] | map(attribute='literal') %}
    {{ return(dqc.all_of(varied[0][0].column.written ~ ' in (' ~ varied[0] | map(attribute='literal') | join(', ') ~ ')', *fixed)) }}
  {% endif %}
  {# Hours of many days become one list a day: a thousand ORs would overflow a parser's stack. #}
  {% set groups, parts = {}, [] %}
  {% for scope in scopes %}{% do groups.setdefault((varied[0][loop.index0] if varied | length > 1 else scope).where, []).append(scope) %}{% endfor %}
  {% for group in groups.values() %}{% do parts.append(dqc.any_of(group) if groups | length > 1 else group[0].where) %}{% endfor %}
  {{ return('(' ~ parts | join(') or (') ~ ')') }}
{% endmacro %}


{# How one select covers these scopes: `tag` numbers each row's scope from `first`, and `by` keeps scopes apart. #}
{% macro slice(scopes, first=0) %}
  {% if scopes | length == 1 %}{{ return({'tag': first | string, 'where': scopes[0].where, 'by': []}) }}{% endif %}
  {% set cases = [] %}
  {% for scope in scopes %}{% do cases.append('when ' ~ scope.where ~ ' then ' ~ (first + loop.index0)) %}{% endfor %}
  {% set tag = 'case ' ~ cases | join(' ') ~ ' end' %}
  {% set levels = scopes[0].levels %}
  {{ return({'tag': tag, 'where': dqc.any_of(scopes),
             'by': [tag] if none in levels | map(attribute='literal') else levels | map(attribute='column.written') | list}) }}
{% endmacro %}


{# A grouped query with its marks filled in for these scopes. #}
{% macro sliced(sql, table, scopes) %}
  {% set slice = dqc.slice(scopes) %}
  {{ return(sql.replace('<dqc tag>', slice.tag).replace('<dqc where>', slice.where)
               .replace('<dqc table>', dqc.rows_of(table, scopes))
               .replace('<dqc keys>', (slice.by + ['']) | join(', ')).replace('<dqc limit>', (1000 * scopes | length + 1) | string)) }}
{% endmacro %}


{# A list of {sql, lane, slots}. Slot n is the (scope, terms) that rows tagged n answer. #}
{% macro queries(table, wanted) %}
  {% set lanes, scopes = {}, {} %}
  {% for metric, scope in wanted %}
    {% set have = table.terms.setdefault(scope.where, {}) %}
    {% do scopes.setdefault(scope.where, scope) %}
    {% for term in dqc.terms(table, metric, scope).values() if term not in have %}
      {% do lanes.setdefault(term if term[0] in ('grouped', 'alone') else (term[0], none), {}).setdefault(scope.where, {}).update({term: true}) %}
    {% endfor %}
  {% endfor %}
  {% do dqc.join_key_lanes(table, lanes) if not table.dialect.distinct_shares_scan %}
  {% do dqc.split_wide_scan(lanes, table.dialect.widest_scan) %}

  {% set queries, text = [], table.dialect.text %}
  {% for (lane, whole), needs in lanes.items() %}
    {# Partitions that need the same terms are read together; so earlier ones pay only for their baselines. #}
    {% set branches = {} %}
    {% for where, terms in needs.items() %}
      {% set scope = scopes[where] %}
      {% set family = 'all' if lane == 'alone' else scope.layout.text if scope.levels else where %}
      {% set is_built = 'audit' in table and lane != 'alone' and where in table.audit.wheres %}
      {% set key = (family, is_built, terms | map('last') | sort(case_sensitive=true) | join('\n')) %}
      {% do branches.setdefault(key, []).append((scope, terms | sort | list)) %}
    {% endfor %}
    {% if whole %}
      {% for slots in branches.values() %}
        {% do queries.append({'lane': lane, 'slots': slots, 'sql': whole if lane == 'alone' else dqc.sliced(whole, table, slots | map('first') | list)}) %}
      {% endfor %}
    {% else %}
      {% set slots, selects, width = [], [], needs.values() | map('length') | max %}
      {% for branch in branches.values() %}
        {% set own = branch | map('first') | list %}
        {% set slice, terms, cells = dqc.slice(own, slots | length), branch[0][1], [] %}
        {# As text, values keep every digit, and branches of a union agree on types. #}
        {% for index in range(width) %}
          {% do cells.append(text % (terms[index][1] if index < terms | length else 'null') ~ ' as dqc_' ~ index) %}
        {% endfor %}
        {% do selects.append('select ' ~ slice.tag ~ ' as dqc_tag,\n  ' ~ cells | join(',\n  ') ~ '\nfrom ' ~ dqc.rows_of(table, own)
                             ~ ' where ' ~ slice.where ~ (' group by ' ~ slice.by | join(', ') if slice.by else '')) %}
        {% do slots.extend(branch) %}
      {% endfor %}
      {% do queries.append({'lane': lane, 'slots': slots, 'sql': selects | join('\nunion all\n')}) %}
    {% endif %}
  {% endfor %}
  {{ return(queries) }}
{% endmacro %}


{# On few rows, starting a job costs more than sharing the scan does. A wrong estimate only costs time. #}
{% macro join_key_lanes(table, lanes) %}
  {% set keys, wheres, sizes = [], {}, [] %}
  {% set rows = dict(table, sql=table.audit.build.render()) if 'audit' in table else table %}
  {% for lane, needs in lanes.items() if lane[0].startswith('key ') %}{% do keys.append(lane) %}{% do wheres.update(needs) %}{% endfor %}
  {% if wheres | length == 1 and lanes | length > 1 %}
    {% call dqc.attempt_sql([]) %}{% do sizes.append(adapter.dispatch('estimated_rows', 'dqc')(rows, wheres | first)) %}{% endcall %}
  {% endif %}
  {% for lane in keys[:16] if sizes and sizes[0] is number and sizes[0] <= 100000 %}
    {% for where, terms in lanes.pop(lane).items() %}{% do lanes.setdefault(('scan', none), {}).setdefault(where, {}).update(terms) %}{% endfor %}
  {% endfor %}
{% endmacro %}


{# Each engine has a limit on the columns of a select. #}
{% macro split_wide_scan(lanes, widest) %}
  {% for where, terms in lanes.get(('scan', none), {}).items() if terms | length > widest %}
    {% for term in (terms | list)[widest:] %}
      {% do lanes.setdefault(('scan ' ~ loop.index0 // widest, none), {}).setdefault(where, {}).update({term: terms.pop(term)}) %}
    {% endfor %}
  {% endfor %}
{% endmacro %}


{% macro run_scan(table, query) %}
  {% do dqc.before_scan(table) %}
  {% set rows = dqc.fetch(query.sql, limit=2 if query.lane == 'alone' else none) %}
  {% if query.sql.endswith(' dqc_groups limit ' ~ rows | length) %}
    {% do dqc.fail('more than 1,000 groups a partition cannot be compared. Group by fewer columns, or add a filter.') %}
  {% endif %}
  {% set tagged = {} %}
  {% for row in rows if query.lane != 'alone' %}{% do tagged.setdefault(row[0] | int, []).append((row | list)[1:]) %}{% endfor %}
  {% for scope, terms in query.slots %}
    {% set own, values = tagged.get(loop.index0, []), {} %}
    {% for term in terms %}
      {% do values.update({term: rows | map('list') | list if query.lane == 'alone' else own if query.lane == 'grouped'
                                 else own[0][loop.index0] if own else none}) %}
    {% endfor %}
    {% do table.terms[scope.where].update(values) %}
  {% endfor %}
{% endmacro %}


{# The metric in each scope, as it is now. Whatever a shared scan has not fetched is fetched here, unguarded. #}
{% macro observe(table, metric, scopes) %}
  {% set unseen, wanted, seen = [], [], [] %}
  {% for scope in scopes if (metric.key, scope.key) not in table.fresh %}
    {% set terms = dqc.terms(table, metric, scope) %}
    {% do unseen.append((scope, terms)) %}
    {% do wanted.append((metric, scope)) if terms.values() | reject('in', table.terms.get(scope.where, {})) | list %}
  {% endfor %}
  {% for query in (dqc.queries(table, wanted) if wanted else []) %}{% do dqc.run_scan(table, query) %}{% endfor %}
  {% for scope, terms in unseen %}{% do table.fresh.update({(metric.key, scope.key): dqc.observation(table, metric, scope, terms)}) %}{% endfor %}
  {% for scope in scopes %}{% do seen.append(table.fresh[(metric.key, scope.key)]) %}{% endfor %}
  {{ return(seen) }}
{% endmacro %}
