# Your own model in place of the demo. Put its config in config/riskwatch.toml, with
#
#   [store]
#   url = "${RISKWATCH_STORE_URL}"
#
# and put the secrets named below, and any that the config names, in .env. Then:
#
#   docker compose -f docker-compose.yml -f deploy/compose.own-source.yml up --build -d
name: riskwatch # so its volumes are not the demo's

services:
  postgres:
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      STORE_PASSWORD: ${STORE_PASSWORD:?set it in .env, with letters and digits only}

  riskwatch:
    command: [serve, --config, /config/riskwatch.toml, --listen, "0.0.0.0:9464", --log-format, json]
    env_file:
      - {path: .env, required: false}
    environment:
      RISKWATCH_TOKEN: ${RISKWATCH_TOKEN:?set it in .env}
      # These are in .env too, and riskwatch has no need of them.
      POSTGRES_PASSWORD: ""
      GRAFANA_PASSWORD: ""
    volumes: [./config:/config:ro]

  grafana:
    environment:
      READER_PASSWORD: ${READER_PASSWORD:?set it in .env}
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
      GF_AUTH_ANONYMOUS_ENABLED: "false"
