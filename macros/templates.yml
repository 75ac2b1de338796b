# dbt sees no arguments on a generic test, and warns about any that are listed, so descriptions carry them.
version: 2

macros:
  - name: test_table_not_empty
    description: |
      The partition has a row.

      {{ doc('dqc_arguments') }}
  - name: test_row_count
    description: |
      The number of rows. Default `> 0`.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_table_size
    description: |
      Bytes in the partition, or in the table where the engine knows no more.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_null_count
    description: |
      The number of NULLs. Default `= 0`.

      - `column_name`: A column or a SQL expression. dbt passes it for a rule under a column.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_blank_count
    description: |
      The number of NULL, NaN, empty or all-space values. Default `= 0`.

      - `column_name`: A column or a SQL expression. dbt passes it for a rule under a column.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_duplicate_count
    description: |
      Rows with a key, minus distinct keys. Default `< 1`.

      - `column_name`: A column or a SQL expression. dbt passes it for a rule under a column.
      - `columns`: The columns of a key.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_primary_key
    description: |
      Duplicate keys, plus rows whose key has a NULL part. Default `= 0`.

      - `column_name`: A column or a SQL expression. dbt passes it for a rule under a column.
      - `columns`: The columns of a key.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_distinct_count
    description: |
      The number of distinct keys.

      - `column_name`: A column or a SQL expression. dbt passes it for a rule under a column.
      - `columns`: The columns of a key.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_min
    description: |
      The smallest value.

      - `column_name`: A column or a SQL expression. dbt passes it for a rule under a column.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_max
    description: |
      The largest value.

      - `column_name`: A column or a SQL expression. dbt passes it for a rule under a column.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_avg
    description: |
      The mean.

      - `column_name`: A column or a SQL expression. dbt passes it for a rule under a column.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_sum
    description: |
      The total.

      - `column_name`: A column or a SQL expression. dbt passes it for a rule under a column.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_median
    description: |
      The exact median.

      - `column_name`: A column or a SQL expression. dbt passes it for a rule under a column.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_stddev
    description: |
      The sample standard deviation.

      - `column_name`: A column or a SQL expression. dbt passes it for a rule under a column.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_allowed_values
    description: |
      Non-NULL rows outside a list. Default `= 0`.

      - `column_name`: A column or a SQL expression. dbt passes it for a rule under a column.
      - `values`: The list of allowed values.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_value_range
    description: |
      Non-NULL rows outside inclusive bounds. Default `= 0`.

      - `column_name`: A column or a SQL expression. dbt passes it for a rule under a column.
      - `min`: The lowest good value.
      - `max`: The highest good value.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_length_range
    description: |
      Non-NULL rows whose length in characters is outside inclusive bounds. Default `= 0`.

      - `column_name`: A column or a SQL expression. dbt passes it for a rule under a column.
      - `min`: The lowest good value.
      - `max`: The highest good value.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_pattern
    description: |
      Non-NULL rows that do not match whole. Default `= 0`.

      - `column_name`: A column or a SQL expression. dbt passes it for a rule under a column.
      - `regex`: A regular expression.
      - `format`: email, date, number, currency, uuid, ipv4, cn_mobile, cn_landline or cn_id_card.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_expression
    description: |
      Rows where a predicate is false or NULL. Default `= 0`.

      - `sql`: A predicate that good rows meet.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_group_row_count
    description: |
      Rows of each group. The worst group decides.

      - `column_name`: A column or a SQL expression. dbt passes it for a rule under a column.
      - `columns`: The columns of a key.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_relationship
    description: |
      Non-NULL rows with no parent. Default `= 0`.

      - `column_name`: A column or a SQL expression. dbt passes it for a rule under a column.
      - `columns`: The columns of a key.
      - `to`: The parent, as ref() or source().
      - `field`: The parent's column or columns.
      - `to_partition`: The parent's partition, where it is not its own.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_freshness
    description: |
      The age of the newest timestamp, at the scheduled time in a dated partition, else now.

      - `column_name`: A column or a SQL expression. dbt passes it for a rule under a column.
      - `orange`: Above this is orange: a duration such as 30min.
      - `red`: Above this is red: a duration such as 30min.

      {{ doc('dqc_arguments') }}
  - name: test_delay
    description: |
      The longest time from an event to its arrival.

      - `column_name`: A column or a SQL expression. dbt passes it for a rule under a column.
      - `arrival`: The column of arrival times.
      - `recent`: How far back arrivals count. Default 5min without a dated partition.
      - `orange`: Above this is orange: a duration such as 30min.
      - `red`: Above this is red: a duration such as 30min.

      {{ doc('dqc_arguments') }}
  - name: test_custom_sql
    description: |
      The one number that a query returns.

      - `sql`: A query, which may use ${table}, ${partition} and time expressions.
      - `template`: A name in the var dqc_templates.
      - `params`: Values for the placeholders, as a list or a mapping.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_accuracy
    description: |
      The share of predictions that equal their label.

      - `column_name`: The prediction: a column, or an expression such as `score >= 0.5`.
      - `label`: The column that says what was true.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_precision
    description: |
      The share of predicted positives that are positive.

      - `column_name`: The prediction: a column, or an expression such as `score >= 0.5`.
      - `label`: The column that says what was true.
      - `positive`: The positive class. Default 1, or true.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_recall
    description: |
      The share of positives that were predicted.

      - `column_name`: The prediction: a column, or an expression such as `score >= 0.5`.
      - `label`: The column that says what was true.
      - `positive`: The positive class. Default 1, or true.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_f1
    description: |
      The harmonic mean of precision and recall.

      - `column_name`: The prediction: a column, or an expression such as `score >= 0.5`.
      - `label`: The column that says what was true.
      - `positive`: The positive class. Default 1, or true.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_mean_absolute_error
    description: |
      The mean distance of a prediction from its label.

      - `column_name`: The prediction.
      - `label`: The column that says what was true.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_fairness
    description: |
      The largest gap between groups in their share of positive predictions.

      - `column_name`: The prediction: a column, or an expression such as `score >= 0.5`.
      - `by`: The column that names each row's group.
      - `measure`: statistical_parity (default), equal_opportunity or predictive_equality.
      - `label`: The column that says what was true.
      - `positive`: The positive class. Default 1, or true.

      {{ doc('dqc_conditions') }} {{ doc('dqc_arguments') }}
  - name: test_schema
    description: |
      The table's columns and types, against those of the last accepted check. It reads no rows.

      - `types`: Compare with these instead: a list of names, or a mapping from names to types.
      - `strength`: strong (default), weak or info.
  - name: test_fluctuation
    description: |
      The change of any metric against baselines. It takes the metric's own arguments too.

      - `metric`: The template to measure. Default row_count.
      - `baseline`: previous (default), workday, month_start, month_end, or one like 3h, 1d, 1w, 1mo or avg_7d.
      - `combine`: Of several baselines, the worst (default) or the best decides.
      - `orange`: Above this is orange: a percentage.
      - `red`: Above this is red: a percentage.
      - `direction`: both, up or down. Default both, or up for a count of bad rows.
      - `change`: relative (default) or absolute.

      {{ doc('dqc_arguments') }}
  - name: test_anomaly
    description: |
      The distance of any metric from its own past. It takes the metric's own arguments too.

      - `metric`: The template to measure. Default row_count.
      - `window`: Days of the past, or months for a monthly table.
      - `method`: robust (default) or zscore.
      - `orange`: Above this is orange: in standard deviations.
      - `red`: Above this is red: in standard deviations.
      - `min_change`: The smallest fall that is red. Default 20%, or 0 for zscore.
      - `direction`: both, up or down. Default both, or up for a count of bad rows.

      {{ doc('dqc_arguments') }}
  - name: test_distribution_drift
    description: |
      The distance of a column's distribution from a baseline partition's.

      - `column_name`: A column or a SQL expression. dbt passes it for a rule under a column.
      - `baseline`: previous (default), workday, month_start, month_end, or one like 3h, 1d, 1w, 1mo or avg_7d.
      - `method`: psi (default), jensen_shannon, total_variation, l_infinity, chi_squared, kolmogorov_smirnov or wasserstein.
      - `bins`: Bins for a numeric column. Default 10.
      - `orange`: Above this is orange: in the method's unit.
      - `red`: Above this is red: in the method's unit.

      {{ doc('dqc_arguments') }}
  - name: time
    description: Expands the time expressions in a text, for the business date of this run.
    arguments:
      - {name: text, description: "Such as $[yyyymmdd-1]."}
  - name: partition_filter
    description: The SQL predicate for this run's partition.
    arguments:
      - {name: partition, description: "A partition such as dt=$[yyyymmdd-1], or a table. Default: the var dqc_partition."}
      - {name: relation, description: "A table, whose own partition and column types are then used."}
