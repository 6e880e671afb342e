# Alert rules for Prometheus. They expect the servers to be scraped as the job "bloomgate".
groups:
  - name: bloomgate
    rules:
      - alert: BloomgateDown
        expr: up{job="bloomgate"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: BloomgateCannotStore
        expr: bloomgate_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Changes are refused: the disk is full or failing, or Redis is down. GET /readyz puts the cause in the log."

      # Allow for the longest scan, since a followed filter is not ready during one.
      - alert: BloomgateFilterNotReady
        expr: bloomgate_filters_not_ready > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Filters that give errors: {{ $value }}. GET /v1/filters says which and why."

      - alert: BloomgateSourceFailing
        expr: bloomgate_source_failing == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The source of {{ $labels.filter }} cannot be read. Its description has the error."

      - alert: BloomgateSourceStale
        expr: time() - bloomgate_source_read_timestamp_seconds > 3 * bloomgate_source_every_seconds
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.filter }} has missed three readings, and says no to newer keys."

      - alert: BloomgateFollowerBehind
        expr: bloomgate_follow_lag_seconds > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.filter }} is behind its database, so a no waits or fails."

      - alert: BloomgateConfigRefused
        expr: bloomgate_config_ok == 0
        labels: {severity: warning}
        annotations:
          summary: "The configuration was not reloaded, and the next start will fail. The log has the line."

      - alert: BloomgateFilterOverfull
        expr: bloomgate_filter_overfull == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.filter }} says maybe more often than promised. Build it again, larger."

      - alert: BloomgateMemoryLow
        expr: bloomgate_memory_bytes > 0.9 * bloomgate_memory_limit_bytes
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Filters take over 90% of --max-memory, so one may soon fail to grow or be rebuilt."
