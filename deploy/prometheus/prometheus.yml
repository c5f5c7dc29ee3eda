global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  - job_name: riskwatch # the rules look for this name
    scrape_timeout: 25s
    authorization:
      credentials_file: /run/riskwatch-token
    static_configs:
      - targets: [riskwatch:9464]
