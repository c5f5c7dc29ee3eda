apiVersion: 1

providers:
  - name: riskwatch
    folder: riskwatch
    type: file
    options:
      path: /etc/grafana/dashboards
