version: 2

sources:
  - name: raw
    schema: "{{ target.schema }}"
    tables:
      - name: ods_raw_log_d
        description: The web servers' access log, one line a request.
        tests:
          - dqc.row_count  # above 0, and strong: a breach holds back the models below

      - name: ods_user_info_d
        description: Each day's snapshot of the shop's users.
        tests:
          - dqc.row_count
        columns:
          - name: uid
            tests:
              - dqc.duplicate_count:
                  arguments: {expect: "< 1", strength: weak}  # weak: alerts, but blocks nothing

models:
  - name: ods_log_info_d
    description: The parsed log.
    tests:
      - dqc.table_not_empty

  - name: dw_user_info_all_d
    description: Requests, with the user who made each.

  - name: rpt_user_info_d
    description: Page views of each user.
    tests:
      - dqc.fluctuation:
          arguments: {metric: row_count, baseline: 7d, orange: 10%, red: 50%, strength: weak}
    columns:
      - name: uid
        tests:
          - dqc.duplicate_count:
              arguments: {expect: "< 1", strength: weak}
