rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: each alert is relayed at once in its own words, and resolves
    interval: 1m
    input_series:
      - series: riskwatch_store_up{job="riskwatch"}
        values: 1x10
      - series: riskwatch_alert_firing{job="riskwatch", model="m", dimension="site", group="North", rule="recall_low", severity="page", id="a1"}
        values: _ 1 1 stale
      - series: riskwatch_alert_info{job="riskwatch", id="a1", summary="Words of a1."}
        values: _ 1 1 stale
      - series: riskwatch_alert_firing{job="riskwatch", model="m", dimension="site", group="North", rule="risk_underestimated", severity="page", id="a2"}
        values: _ 1 1 stale
      - series: riskwatch_alert_info{job="riskwatch", id="a2", lead="false", summary="Words of a2."}
        values: _ 1 1 stale
      - series: riskwatch_alert_firing{job="riskwatch", model="m", dimension="site", group="North", rule="risk_overestimated", severity="page", id="a3"}
        values: _ 1 1 stale
      - series: riskwatch_alert_info{job="riskwatch", id="a3", summary="Words of a3."}
        values: _ 1 1 stale
      - series: riskwatch_alert_firing{job="riskwatch", model="m", dimension="site", group="North", rule="calibration_slope", severity="page", id="a4"}
        values: _ 1 1 stale
      - series: riskwatch_alert_info{job="riskwatch", id="a4", summary="Words of a4."}
        values: _ 1 1 stale
      - series: riskwatch_alert_firing{job="riskwatch", model="m", dimension="site", group="North", rule="drift", severity="warning", id="a5"}
        values: _ 1 1 stale
      - series: riskwatch_alert_info{job="riskwatch", id="a5", summary="Words of a5."}
        values: _ 1 1 stale
      - series: riskwatch_alert_firing{job="riskwatch", model="m", dimension="site", group="North", rule="blind", severity="page", id="a6"}
        values: _ 1 1 stale
      - series: riskwatch_alert_info{job="riskwatch", id="a6", summary="Words of a6."}
        values: _ 1 1 stale
      - series: riskwatch_alert_firing{job="riskwatch", model="m", dimension="site", group="North", rule="roc_auc_low", severity="page", id="a7"}
        values: _ 1 1 stale
      - series: riskwatch_alert_info{job="riskwatch", id="a7", summary="Words of a7."}
        values: _ 1 1 stale
    alert_rule_test:
      - eval_time: 1m
        alertname: RiskwatchPage
        exp_alerts:
          - exp_labels: {job: riskwatch, model: m, dimension: site, group: North, rule: roc_auc_low, severity: page, id: a7}
            exp_annotations:
              summary: m has a roc_auc_low page (site North)
              description: Words of a7.
              runbook: docs/runbook.md#riskwatchpage
      - {eval_time: 3m, alertname: RiskwatchPage, exp_alerts: []}
      - {eval_time: 0m, alertname: RiskwatchBlind, exp_alerts: []}
      - eval_time: 1m
        alertname: RiskwatchBlind
        exp_alerts:
          - exp_labels: {job: riskwatch, model: m, dimension: site, group: North, rule: blind, severity: page, id: a6}
            exp_annotations:
              summary: m cannot be watched (site North)
              description: Words of a6.
              runbook: docs/runbook.md#riskwatchblind
      - {eval_time: 3m, alertname: RiskwatchBlind, exp_alerts: []}
      - {eval_time: 0m, alertname: RiskwatchRecallLow, exp_alerts: []}
      - eval_time: 1m
        alertname: RiskwatchRecallLow
        exp_alerts:
          - exp_labels: {job: riskwatch, model: m, dimension: site, group: North, rule: recall_low, severity: page, id: a1}
            exp_annotations:
              summary: m is missing more cases (site North)
              description: Words of a1.
              runbook: docs/runbook.md#riskwatchrecalllow
      - {eval_time: 3m, alertname: RiskwatchRecallLow, exp_alerts: []}
      - {eval_time: 0m, alertname: RiskwatchRiskUnderestimated, exp_alerts: []}
      - eval_time: 1m
        alertname: RiskwatchRiskUnderestimated
        exp_alerts:
          - exp_labels: {job: riskwatch, model: m, dimension: site, group: North, rule: risk_underestimated, severity: page, id: a2}
            exp_annotations:
              summary: m underestimates risk (site North)
              description: Words of a2. Another alert explains this fault better.
              runbook: docs/runbook.md#riskwatchriskunderestimated
      - {eval_time: 3m, alertname: RiskwatchRiskUnderestimated, exp_alerts: []}
      - {eval_time: 0m, alertname: RiskwatchRiskOverestimated, exp_alerts: []}
      - eval_time: 1m
        alertname: RiskwatchRiskOverestimated
        exp_alerts:
          - exp_labels: {job: riskwatch, model: m, dimension: site, group: North, rule: risk_overestimated, severity: page, id: a3}
            exp_annotations:
              summary: m overestimates risk (site North)
              description: Words of a3.
              runbook: docs/runbook.md#riskwatchriskoverestimated
      - {eval_time: 3m, alertname: RiskwatchRiskOverestimated, exp_alerts: []}
      - {eval_time: 0m, alertname: RiskwatchCalibrationSlope, exp_alerts: []}
      - eval_time: 1m
        alertname: RiskwatchCalibrationSlope
        exp_alerts:
          - exp_labels: {job: riskwatch, model: m, dimension: site, group: North, rule: calibration_slope, severity: page, id: a4}
            exp_annotations:
              summary: m has a new calibration slope (site North)
              description: Words of a4.
              runbook: docs/runbook.md#riskwatchcalibrationslope
      - {eval_time: 3m, alertname: RiskwatchCalibrationSlope, exp_alerts: []}
      - {eval_time: 0m, alertname: RiskwatchWarning, exp_alerts: []}
      - eval_time: 1m
        alertname: RiskwatchWarning
        exp_alerts:
          - exp_labels: {job: riskwatch, model: m, dimension: site, group: North, rule: drift, severity: warning, id: a5}
            exp_annotations:
              summary: m has a drift warning (site North)
              description: Words of a5.
              runbook: docs/runbook.md#riskwatchwarning
      - {eval_time: 3m, alertname: RiskwatchWarning, exp_alerts: []}

  - name: two replicas give one alert, which an outage of both does not resolve
    interval: 1m
    input_series:
      - series: riskwatch_alert_firing{job="riskwatch", model="m", dimension="site", group="North", rule="recall_low", severity="page", id="a1", instance="one"}
        values: 1 1 stale
      - series: riskwatch_alert_firing{job="riskwatch", model="m", dimension="site", group="North", rule="recall_low", severity="page", id="a1", instance="two"}
        values: 1 1 stale
      - series: riskwatch_alert_info{job="riskwatch", id="a1", summary="Words."}
        values: 1 1 stale
      - series: riskwatch_store_up{job="riskwatch"}
        values: 1 1 0x10 stale _x20 1x5
    alert_rule_test:
      - eval_time: 1m
        alertname: RiskwatchRecallLow
        exp_alerts:
          - exp_labels: {job: riskwatch, model: m, dimension: site, group: North, rule: recall_low, severity: page, id: a1}
            exp_annotations:
              summary: m is missing more cases (site North)
              description: Words.
              runbook: docs/runbook.md#riskwatchrecalllow
      - eval_time: 30m
        alertname: RiskwatchRecallLow
        exp_alerts:
          - exp_labels: {job: riskwatch, model: m, dimension: site, group: North, rule: recall_low, severity: page, id: a1}
            exp_annotations:
              summary: m is missing more cases (site North)
              description: riskwatch cannot be read, so this is its last known state.
              runbook: docs/runbook.md#riskwatchrecalllow
      - {eval_time: 36m, alertname: RiskwatchRecallLow, exp_alerts: []}

  - name: it is down only when every replica has been for five minutes
    interval: 1m
    input_series:
      - series: up{job="riskwatch", instance="one"}
        values: 0x30
      - series: up{job="riskwatch", instance="two"}
        values: 1x9 0x20
    alert_rule_test:
      - {eval_time: 14m, alertname: RiskwatchDown, exp_alerts: []}
      - eval_time: 16m
        alertname: RiskwatchDown
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: riskwatch is down
              description: No replica can be scraped, so nobody is watching the models.
              runbook: docs/runbook.md#riskwatchdown

  - name: a store that is away for a moment is let be
    interval: 1m
    input_series:
      - series: riskwatch_store_up{job="riskwatch"}
        values: 1 0 0 1 0x10
    alert_rule_test:
      - {eval_time: 2m, alertname: RiskwatchStoreDown, exp_alerts: []}
      - eval_time: 10m
        alertname: RiskwatchStoreDown
        exp_alerts:
          - exp_labels: {job: riskwatch, severity: page}
            exp_annotations:
              summary: riskwatch cannot read its store
              description: Nothing is measured or sent until the store is back.
              runbook: docs/runbook.md#riskwatchstoredown

  - name: results are stale after three intervals without a success
    interval: 1m
    input_series:
      - series: riskwatch_run_interval_seconds{job="riskwatch"}
        values: 600x60
      - series: riskwatch_last_success_timestamp_seconds{job="riskwatch", model="m"}
        values: 0x60
      - series: riskwatch_run_duration_seconds{job="riskwatch", model="m"}
        values: 5x60
      - series: riskwatch_last_success_timestamp_seconds{job="riskwatch", model="fresh"}
        values: 0+60x60
      - series: riskwatch_run_duration_seconds{job="riskwatch", model="fresh"}
        values: 5x60
    alert_rule_test:
      - {eval_time: 44m, alertname: RiskwatchStale, exp_alerts: []}
      - eval_time: 47m
        alertname: RiskwatchStale
        exp_alerts:
          - exp_labels: {job: riskwatch, severity: page, model: m}
            exp_annotations:
              summary: The results of m are stale
              description: Runs keep failing or do not end, so a fault in the model would go unseen.
              runbook: docs/runbook.md#riskwatchstale

  - name: a model that has never had a successful run is stale too
    interval: 1m
    input_series:
      - series: riskwatch_run_failures{job="riskwatch", model="m"}
        values: 0+1x30
    alert_rule_test:
      - {eval_time: 17m, alertname: RiskwatchStale, exp_alerts: []}
      - eval_time: 19m
        alertname: RiskwatchStale
        exp_alerts:
          - exp_labels: {job: riskwatch, severity: page, model: m}
            exp_annotations:
              summary: The results of m are stale
              description: Runs keep failing or do not end, so a fault in the model would go unseen.
              runbook: docs/runbook.md#riskwatchstale

  - name: the outbox is stuck when its oldest message is half an hour old
    interval: 1m
    input_series:
      - series: riskwatch_outbox_oldest_timestamp_seconds{job="riskwatch"}
        values: 0x40 stale
    alert_rule_test:
      - {eval_time: 30m, alertname: RiskwatchOutboxStuck, exp_alerts: []}
      - eval_time: 37m
        alertname: RiskwatchOutboxStuck
        exp_alerts:
          - exp_labels: {job: riskwatch, severity: page}
            exp_annotations:
              summary: riskwatch cannot send its messages
              description: An alert or a report has waited for over half an hour.
              runbook: docs/runbook.md#riskwatchoutboxstuck
      - {eval_time: 42m, alertname: RiskwatchOutboxStuck, exp_alerts: []}

  - name: only a message that was newly given up on warns
    interval: 1m
    input_series:
      - series: riskwatch_outbox_abandoned_messages{job="riskwatch"}
        values: 2x10 3x400
    alert_rule_test:
      - {eval_time: 9m, alertname: RiskwatchMessageAbandoned, exp_alerts: []}
      - eval_time: 12m
        alertname: RiskwatchMessageAbandoned
        exp_alerts:
          - exp_labels: {job: riskwatch, severity: warning}
            exp_annotations:
              summary: riskwatch gave up on a message
              description: It was refused for good, or could not be sent for days.
              runbook: docs/runbook.md#riskwatchmessageabandoned
      - {eval_time: 400m, alertname: RiskwatchMessageAbandoned, exp_alerts: []}

  - name: the cap on series warns when it bites
    interval: 1m
    input_series:
      - series: riskwatch_series_dropped{job="riskwatch", model="m"}
        values: 0x19 120x20
    alert_rule_test:
      - {eval_time: 19m, alertname: RiskwatchSeriesDropped, exp_alerts: []}
      - eval_time: 36m
        alertname: RiskwatchSeriesDropped
        exp_alerts:
          - exp_labels: {job: riskwatch, severity: warning, model: m}
            exp_annotations:
              summary: Some slices of m have no gauges
              description: The model is over max_series. Its alerts and SQL views are still complete.
              runbook: docs/runbook.md#riskwatchseriesdropped

  - name: a config that stays broken
    interval: 1m
    input_series:
      - series: riskwatch_config_up{job="riskwatch"}
        values: 1 0x10
    alert_rule_test:
      - {eval_time: 3m, alertname: RiskwatchConfigBroken, exp_alerts: []}
      - eval_time: 8m
        alertname: RiskwatchConfigBroken
        exp_alerts:
          - exp_labels: {job: riskwatch, severity: warning}
            exp_annotations:
              summary: riskwatch cannot use its changed config
              description: The last good one is still running, and a restart would fail.
              runbook: docs/runbook.md#riskwatchconfigbroken
