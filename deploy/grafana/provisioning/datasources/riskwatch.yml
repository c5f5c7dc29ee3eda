apiVersion: 1

datasources:
  - name: Prometheus
    uid: riskwatch-prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
    jsonData:
      timeInterval: 30s

  - name: riskwatch history
    uid: riskwatch-history
    type: grafana-postgresql-datasource
    access: proxy
    url: postgres:5432
    user: riskwatch_reader
    jsonData:
      database: riskwatch
      sslmode: disable
      postgresVersion: 1500
    secureJsonData:
      password: $READER_PASSWORD
