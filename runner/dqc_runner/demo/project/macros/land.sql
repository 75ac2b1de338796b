{# Stands in for the jobs that load the two raw tables. It replaces `days` partitions, up to `day`:

     dbt run-operation land --args '{day: 20240503}'

   On the day `doubled_users` some users arrive twice, on the day `lost_regions` many have no region, and on the
   day `lost_log` no log arrives. #}
{% macro land(day, days=1, doubled_users=none, lost_regions=none, lost_log=none) %}
  {% set users, log = source('raw', 'ods_user_info_d'), source('raw', 'ods_raw_log_d') %}
  {% call statement('land') %}
    create table if not exists {{ users }} (uid varchar, region varchar, age_range varchar, dt varchar);
    create table if not exists {{ log }} (line varchar, dt varchar);

    create temporary table calendar as
    select strftime(day, '%Y%m%d') as dt, day - date '2024-01-01' as age, isodow(day) > 5 as weekend
    from (select strptime('{{ day }}', '%Y%m%d')::date - back::int as day from range({{ days }}) t(back));

    delete from {{ users }} where dt in (select dt from calendar);
    delete from {{ log }} where dt in (select dt from calendar);

    insert into {{ users }}
    select
      printf('u%05d', id),
      if(dt = '{{ lost_regions }}' and id % 3 = 0, null, ['north', 'east', 'south', 'west'][1 + (id + copy) % 4]),
      ['18-29', '30-44', '45-59', '60+'][1 + (hash(id) % 4)::int],
      dt
    from calendar, range(9000) ids(id), range(2) copies(copy)
    where id < 1500 + 4 * age and (copy = 0 or dt = '{{ doubled_users }}' and id % 40 = 0);

    insert into {{ log }}
    select
      printf(
        '%s u%05d %d /products/%d',
        time '00:00' + to_seconds((hash(uid, dt, view) % 86400)::int),
        uid[2:]::int,
        if(hash(dt, view, uid) % 50 = 0, 404, 200),
        (hash(view, uid, dt) % 200)::int
      ),
      dt
    from (select distinct uid, dt, weekend from {{ users }} join calendar using (dt)), range(9) views(view)
    where dt != '{{ lost_log }}'
      and hash(uid || dt) % 100 < if(weekend, 78, 62)
      and view <= hash(dt || uid) % 9;
  {% endcall %}
  {% do adapter.commit() %}
{% endmacro %}
