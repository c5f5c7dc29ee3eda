# The synthetic demo hospital, with everything around it:  docker compose up --build
#
#   Grafana       http://localhost:3000      Prometheus    http://localhost:9090
#   riskwatch     http://localhost:9464      Alertmanager  http://localhost:9093
#   Mailpit       http://localhost:8025
#
# riskwatch asks for a password: any name, and riskwatch-demo-token. The secrets here are for the
# demo only. A restart keeps the hospital; `docker compose down --volumes` forgets it.
# To monitor your own model, see deploy/compose.own-source.yml.
name: riskwatch-demo

x-often: &often
  interval: 5s
  timeout: 5s
  retries: 24

services:
  postgres:
    image: &postgres postgres:17.12-alpine
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-demo-superuser}
      STORE_PASSWORD: ${STORE_PASSWORD:-demo-store}
    volumes:
      - store:/var/lib/postgresql/data
      - ./deploy/postgres/store.sql:/docker-entrypoint-initdb.d/store.sql:ro
    healthcheck:
      <<: *often
      # Over TCP, which opens only once the first start has made the database.
      test: [CMD, pg_isready, --host, 127.0.0.1]

  riskwatch:
    build: # the Dockerfile has its health check
      context: .
      args:
        EXTRAS: ${RISKWATCH_EXTRAS:-} # such as "snowflake duckdb"
    command: [demo, --serve, --dir, /data/demo, --store, "$${RISKWATCH_STORE_URL}", --listen, "0.0.0.0:9464"]
    restart: unless-stopped
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      RISKWATCH_STORE_URL: postgresql://riskwatch:${STORE_PASSWORD:-demo-store}@postgres/riskwatch
      RISKWATCH_TOKEN: &token ${RISKWATCH_TOKEN:-riskwatch-demo-token}
    volumes: [data:/data]
    ports: ["127.0.0.1:9464:9464"]
    depends_on:
      postgres: {condition: service_healthy}

  # Runs once riskwatch has made its views, to give Grafana an account that sees only those.
  reader:
    image: *postgres
    command: [psql, --host, postgres, --username, postgres, --dbname, riskwatch, --file, /reader.sql]
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:-demo-superuser}
      READER_PASSWORD: &reader ${READER_PASSWORD:-demo-reader}
    volumes: [./deploy/postgres/reader.sql:/reader.sql:ro]
    depends_on:
      riskwatch: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.5
    restart: unless-stopped
    configs:
      - {source: token, target: /run/riskwatch-token}
    volumes:
      - prometheus:/prometheus
      - ./deploy/prometheus:/etc/prometheus:ro
    ports: ["127.0.0.1:9090:9090"]
    healthcheck:
      <<: *often
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  alertmanager:
    image: prom/alertmanager:v0.28.1
    restart: unless-stopped
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --web.external-url=http://localhost:9093
      - --cluster.listen-address=
    volumes:
      - alertmanager:/alertmanager
      - ./deploy/alertmanager:/etc/alertmanager:ro
    ports: ["127.0.0.1:9093:9093"]
    healthcheck:
      <<: *often
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9093/-/ready"]

  grafana:
    image: grafana/grafana:12.1.10
    restart: unless-stopped
    environment:
      READER_PASSWORD: *reader
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:-demo-admin}
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/overview.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true" # or it downloads plugins at each start
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
    volumes:
      - grafana:/var/lib/grafana
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
    healthcheck:
      <<: *often
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
    depends_on:
      reader: {condition: service_completed_successfully}
      prometheus: {condition: service_healthy}

  mailpit:
    image: axllent/mailpit:v1.32.0
    restart: unless-stopped
    ports: ["127.0.0.1:8025:8025"]
    healthcheck:
      <<: *often
      test: [CMD, /mailpit, readyz]

configs:
  token:
    content: *token

volumes:
  store:
  data:
  prometheus:
  alertmanager:
  grafana:
