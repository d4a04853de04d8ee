# Prometheus alert rules for the metrics of trackt-health.
groups:
  - name: trackt-health
    rules:
      # `for` counts each set of labels apart, so the verdict must not be one of them.
      - alert: TracktHealthCheckDown
        expr: >
          max without (verdict) (trackt_health_check_verdict{verdict=~"DOWN|UNPARSEABLE"}) == 1
          unless trackt_health_check_muted == 1
          unless trackt_health_check_skipped == 1
        for: 10m
        labels:
          severity: critical
          verdict: DOWN
        annotations:
          summary: "{{ $labels.check }} is DOWN on {{ with $labels.user }}{{ . }}@{{ end }}{{ $labels.instance }}"

      # A check that alternates between DEGRADED and worse belongs here too.
      - alert: TracktHealthCheckDegraded
        expr: >
          max without (verdict) (trackt_health_check_verdict{verdict!="OK"}) == 1
          and ignoring (verdict) max_over_time(trackt_health_check_verdict{verdict="DEGRADED"}[11m]) == 1
          unless trackt_health_check_muted == 1
        for: 10m
        labels:
          severity: warning
          verdict: DEGRADED
        annotations:
          summary: "{{ $labels.check }} is DEGRADED on {{ with $labels.user }}{{ . }}@{{ end }}{{ $labels.instance }}"

      # Either the file has stopped changing, or a host that had one in the last day has none.
      - alert: TracktHealthHostQuiet
        expr: time() - last_over_time(trackt_health_last_run_timestamp_seconds[1d]) > 15 * 60
        labels:
          severity: critical
        annotations:
          summary: "trackt-health has not been heard from on {{ with $labels.user }}{{ . }}@{{ end }}{{ $labels.instance }}"
