rule_files: [../docs/alert-rules.yml]
tests:
  - name: only checks that are bad, unmuted and not skipped fire
    interval: 1m
    input_series:
      - { series: 'trackt_health_check_verdict{instance="h", check="down", verdict="DOWN"}', values: 1x20 }
      - { series: 'trackt_health_check_verdict{instance="h", check="down", verdict="DEGRADED"}', values: 0x20 }
      - { series: 'trackt_health_check_muted{instance="h", check="down"}', values: 0x20 }
      - { series: 'trackt_health_check_verdict{instance="h", check="slow", verdict="DEGRADED"}', values: 1x20 }
      - { series: 'trackt_health_check_verdict{instance="h", check="acked", verdict="DOWN"}', values: 1x20 }
      - { series: 'trackt_health_check_muted{instance="h", check="acked"}', values: 1x20 }
      - { series: 'trackt_health_check_verdict{instance="h", check="gated", verdict="DOWN"}', values: 1x20 }
      - { series: 'trackt_health_check_skipped{instance="h", check="gated"}', values: 1x20 }
    alert_rule_test:
      - { eval_time: 5m, alertname: TracktHealthCheckDown, exp_alerts: [] }
      - eval_time: 11m
        alertname: TracktHealthCheckDown
        exp_alerts:
          - exp_labels: { severity: critical, instance: h, check: down, verdict: DOWN }
            exp_annotations: { summary: down is DOWN on h }
      - eval_time: 11m
        alertname: TracktHealthCheckDegraded
        exp_alerts:
          - exp_labels: { severity: warning, instance: h, check: slow, verdict: DEGRADED }
            exp_annotations: { summary: slow is DEGRADED on h }

  - name: a stopped timer and a vanished host are both quiet
    interval: 1m
    input_series:
      - { series: 'trackt_health_last_run_timestamp_seconds{instance="alive"}', values: 0+60x60 }
      - { series: 'trackt_health_last_run_timestamp_seconds{instance="stopped"}', values: 0x60 }
      - { series: 'trackt_health_last_run_timestamp_seconds{instance="gone"}', values: 0 60 stale }
    alert_rule_test:
      - { eval_time: 14m, alertname: TracktHealthHostQuiet, exp_alerts: [] }
      - eval_time: 60m
        alertname: TracktHealthHostQuiet
        exp_alerts:
          - exp_labels: { severity: critical, instance: stopped }
            exp_annotations: { summary: trackt-health has not been heard from on stopped }
          - exp_labels: { severity: critical, instance: gone }
            exp_annotations: { summary: trackt-health has not been heard from on gone }

  - name: a check that alternates between bad verdicts fires
    interval: 5m
    input_series:
      - { series: 'trackt_health_check_verdict{instance="h", check="a", verdict="DOWN"}', values: 1 0 1 0 1 }
      - { series: 'trackt_health_check_verdict{instance="h", check="a", verdict="UNPARSEABLE"}', values: 0 1 0 1 0 }
      - { series: 'trackt_health_check_verdict{instance="h", check="b", verdict="DOWN"}', values: 0 1 0 1 0 }
      - { series: 'trackt_health_check_verdict{instance="h", check="b", verdict="DEGRADED"}', values: 1 0 1 0 1 }
    alert_rule_test:
      - eval_time: 16m
        alertname: TracktHealthCheckDown
        exp_alerts:
          - exp_labels: { severity: critical, instance: h, check: a, verdict: DOWN }
            exp_annotations: { summary: a is DOWN on h }
      - eval_time: 16m
        alertname: TracktHealthCheckDegraded
        exp_alerts:
          - exp_labels: { severity: warning, instance: h, check: b, verdict: DEGRADED }
            exp_annotations: { summary: b is DEGRADED on h }

  - name: each user of a host is judged apart
    interval: 1m
    input_series:
      - { series: 'trackt_health_check_verdict{instance="h", user="one", check="a", verdict="DOWN"}', values: 1x20 }
      - { series: 'trackt_health_check_verdict{instance="h", user="two", check="a", verdict="DOWN"}', values: 1x20 }
      - { series: 'trackt_health_check_muted{instance="h", user="two", check="a"}', values: 1x20 }
      - { series: 'trackt_health_last_run_timestamp_seconds{instance="h", user="one"}', values: 0+60x20 }
      - { series: 'trackt_health_last_run_timestamp_seconds{instance="h", user="two"}', values: 0x20 }
    alert_rule_test:
      - eval_time: 20m
        alertname: TracktHealthCheckDown
        exp_alerts:
          - exp_labels: { severity: critical, instance: h, user: one, check: a, verdict: DOWN }
            exp_annotations: { summary: a is DOWN on one@h }
      - eval_time: 20m
        alertname: TracktHealthHostQuiet
        exp_alerts:
          - exp_labels: { severity: critical, instance: h, user: two }
            exp_annotations: { summary: trackt-health has not been heard from on two@h }
