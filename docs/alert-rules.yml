# Prometheus alert rules for the metrics of trackt-health.
groups:
  - name: trackt-health
    rules:
      - alert: TracktHealthCheckDown
        expr: >
          trackt_health_check_verdict{verdict=~"DOWN|UNPARSEABLE"} == 1
          unless ignoring (verdict) trackt_health_check_muted == 1
          unless ignoring (verdict) trackt_health_check_skipped == 1
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.check }} is {{ $labels.verdict }} on {{ $labels.instance }}"

      - alert: TracktHealthCheckDegraded
        expr: >
          trackt_health_check_verdict{verdict="DEGRADED"} == 1
          unless ignoring (verdict) trackt_health_check_muted == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.check }} is DEGRADED on {{ $labels.instance }}"

      # Either the file has stopped changing, or a host that had one in the last day has none.
      - alert: TracktHealthHostQuiet
        expr: time() - last_over_time(trackt_health_last_run_timestamp_seconds[1d]) > 15 * 60
        labels:
          severity: critical
        annotations:
          summary: "trackt-health has not been heard from on {{ $labels.instance }}"
