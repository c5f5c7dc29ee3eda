# riskwatch has already weighed the evidence, so rules about models only relay its verdict.
# Each `runbook` is a section of the project's docs. Test with: promtool test rules rules_test.yml
groups:
  - name: riskwatch-models
    rules:
      # One series for each alert, however many replicas report it. While no replica can read the
      # store the last state is held, so that an outage neither resolves an alert nor pages again.
      - record: riskwatch:alert_firing:held
        expr: |
          max by (job, model, dimension, group, rule, topic, severity, id) (riskwatch_alert_firing)
          or (riskwatch:alert_firing:held unless on (job) riskwatch_store_up == 1)

      - alert: RiskwatchRecallLow
        expr: riskwatch:alert_firing:held{rule="recall_low"}
        annotations:
          summary: "{{ $labels.model }} is missing more cases ({{ $labels.dimension }} {{ $labels.group }})"
          description: &in_its_own_words >-
            {{ with printf "riskwatch_alert_info{id=%q}" $labels.id | query -}}
            {{ . | first | label "summary" }}
            {{- if eq (. | first | label "lead") "false" }} Another alert explains this fault better.{{ end }}
            {{- else }}riskwatch cannot be read, so this is its last known state.{{ end }}
          runbook: docs/runbook.md#riskwatchrecalllow

      - alert: RiskwatchRiskUnderestimated
        expr: riskwatch:alert_firing:held{rule="risk_underestimated"}
        annotations:
          summary: "{{ $labels.model }} underestimates risk ({{ $labels.dimension }} {{ $labels.group }})"
          description: *in_its_own_words
          runbook: docs/runbook.md#riskwatchriskunderestimated

      - alert: RiskwatchRiskOverestimated
        expr: riskwatch:alert_firing:held{rule="risk_overestimated"}
        annotations:
          summary: "{{ $labels.model }} overestimates risk ({{ $labels.dimension }} {{ $labels.group }})"
          description: *in_its_own_words
          runbook: docs/runbook.md#riskwatchriskoverestimated

      - alert: RiskwatchCalibrationSlope
        expr: riskwatch:alert_firing:held{rule="calibration_slope"}
        annotations:
          summary: "{{ $labels.model }} has a new calibration slope ({{ $labels.dimension }} {{ $labels.group }})"
          description: *in_its_own_words
          runbook: docs/runbook.md#riskwatchcalibrationslope

      - alert: RiskwatchBlind
        expr: riskwatch:alert_firing:held{rule="blind"}
        annotations:
          summary: "{{ $labels.model }} cannot be watched ({{ $labels.dimension }} {{ $labels.group }})"
          description: *in_its_own_words
          runbook: docs/runbook.md#riskwatchblind

      # Every other page about a model, so that a new rule needs no entry here. Failing runs have
      # their own rule below.
      - alert: RiskwatchPage
        expr: |
          riskwatch:alert_firing:held{
            severity="page",
            rule!~"recall_low|risk_underestimated|risk_overestimated|calibration_slope|blind|runs_failing"
          }
        annotations:
          summary: "{{ $labels.model }} has a {{ $labels.rule }} page ({{ $labels.dimension }} {{ $labels.group }})"
          description: *in_its_own_words
          runbook: docs/runbook.md#riskwatchpage

      - alert: RiskwatchWarning
        expr: riskwatch:alert_firing:held{severity="warning"}
        annotations:
          summary: "{{ $labels.model }} has a {{ $labels.rule }} warning ({{ $labels.dimension }} {{ $labels.group }})"
          description: *in_its_own_words
          runbook: docs/runbook.md#riskwatchwarning

  - name: riskwatch-service
    rules:
      - alert: RiskwatchDown
        expr: absent(up{job="riskwatch"} == 1)
        for: 5m
        labels:
          severity: page
        annotations:
          summary: riskwatch is down
          description: No replica can be scraped, so nobody is watching the models.
          runbook: docs/runbook.md#riskwatchdown

      - alert: RiskwatchStoreDown
        expr: max by (job) (riskwatch_store_up) == 0
        for: 5m
        labels:
          severity: page
        annotations:
          summary: riskwatch cannot read its store
          description: Nothing is measured or sent until the store is back.
          runbook: docs/runbook.md#riskwatchstoredown

      # Three intervals without a success, or no success ever.
      - alert: RiskwatchStale
        expr: |
          time() - max by (job, model) (
            riskwatch_last_success_timestamp_seconds + riskwatch_run_duration_seconds
          ) > on (job) group_left 3 * max by (job) (riskwatch_run_interval_seconds)
          or (
            max by (job, model) (riskwatch_run_failures) >= 3
            unless on (job, model) riskwatch_last_success_timestamp_seconds
          )
        for: 15m
        labels:
          severity: page
        annotations:
          summary: "The results of {{ $labels.model }} are stale"
          description: Runs keep failing or do not end, so a fault in the model would go unseen.
          runbook: docs/runbook.md#riskwatchstale

      - alert: RiskwatchOutboxStuck
        expr: time() - min by (job) (riskwatch_outbox_oldest_timestamp_seconds) > 30 * 60
        for: 5m
        labels:
          severity: page
        annotations:
          summary: riskwatch cannot send its messages
          description: An alert or a report has waited for over half an hour.
          runbook: docs/runbook.md#riskwatchoutboxstuck

      - alert: RiskwatchMessageAbandoned
        expr: max by (job) (delta(riskwatch_outbox_abandoned_messages[6h])) > 0
        labels:
          severity: warning
        annotations:
          summary: riskwatch gave up on a message
          description: It was refused for good, or could not be sent for days.
          runbook: docs/runbook.md#riskwatchmessageabandoned

      - alert: RiskwatchConfigBroken
        expr: min by (job) (riskwatch_config_up) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: riskwatch cannot use its changed config
          description: The last good one is still running, and a restart would fail.
          runbook: docs/runbook.md#riskwatchconfigbroken

      - alert: RiskwatchSeriesDropped
        expr: max by (job, model) (riskwatch_series_dropped) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Some slices of {{ $labels.model }} have no gauges"
          description: The model is over max_series. Its alerts and SQL views are still complete.
          runbook: docs/runbook.md#riskwatchseriesdropped
