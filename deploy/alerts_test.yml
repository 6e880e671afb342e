# For promtool test rules. All is well for ten minutes, and then everything fails.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="bloomgate", instance="a"}', values: 1x9 0x60}
      - {series: 'bloomgate_ready', values: 1x9 0x60}
      - {series: 'bloomgate_filters_not_ready', values: 0x9 2x60}
      - {series: 'bloomgate_source_failing{filter="ads"}', values: 0x9 1x60}
      - {series: 'bloomgate_source_read_timestamp_seconds{filter="ads"}', values: 0x70}
      - {series: 'bloomgate_source_every_seconds{filter="ads"}', values: 600x70}
      - {series: 'bloomgate_follow_lag_seconds{filter="users"}', values: 0x9 5x60}
      - {series: 'bloomgate_config_ok', values: 1x9 0x60}
      - {series: 'bloomgate_filter_overfull{filter="seen"}', values: 0x9 1x60}
      - {series: 'bloomgate_memory_bytes', values: 80x9 95x60}
      - {series: 'bloomgate_memory_limit_bytes', values: 100x70}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 9m, exp_samples: []}
      - expr: count(ALERTS{alertstate="firing"}) # a short failure of the others wakes nobody
        eval_time: 11m
        exp_samples: [{labels: '{}', value: 1}]
    alert_rule_test:
      - alertname: BloomgateDown
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: critical, job: bloomgate, instance: a}
            exp_annotations: {summary: "a does not answer."}
      - alertname: BloomgateCannotStore
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Changes are refused: the disk is full or failing, or Redis is down. GET /readyz puts the cause in the log."}
      - alertname: BloomgateFilterNotReady
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Filters that give errors: 2. GET /v1/filters says which and why."}
      - alertname: BloomgateSourceFailing
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, filter: ads}
            exp_annotations: {summary: "The source of ads cannot be read. Its description has the error."}
      - alertname: BloomgateSourceStale
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, filter: ads}
            exp_annotations: {summary: "ads has missed three readings, and says no to newer keys."}
      - alertname: BloomgateFollowerBehind
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, filter: users}
            exp_annotations: {summary: "users is behind its database, so a no waits or fails."}
      - alertname: BloomgateConfigRefused
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The configuration was not reloaded, and the next start will fail. The log has the line."}
      - alertname: BloomgateFilterOverfull
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, filter: seen}
            exp_annotations: {summary: "seen says maybe more often than promised. Build it again, larger."}
      - alertname: BloomgateMemoryLow
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Filters take over 90% of --max-memory, so one may soon fail to grow or be rebuilt."}
