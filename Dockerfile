FROM python:3.12.16-slim-bookworm AS base

FROM base AS build
RUN pip install --no-cache-dir "uv>=0.9,<1"
ENV UV_PROJECT_ENVIRONMENT=/opt/riskwatch UV_COMPILE_BYTECODE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /src
# Name more extras, such as a warehouse's driver, with:  --build-arg EXTRAS="snowflake duckdb"
ARG EXTRAS=""
ENV ALL_EXTRAS="postgres mysql parquet excel dask $EXTRAS"
# Dependencies first, so that a change of code does not install them again.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev $(printf ' --extra %s' $ALL_EXTRAS) --no-install-project
COPY README.md ./
COPY monitor monitor
COPY migrations migrations
COPY templates templates
RUN uv sync --frozen --no-dev $(printf ' --extra %s' $ALL_EXTRAS) --no-editable

FROM base
ARG EXTRAS=""
# pyodbc cannot load without the system's ODBC library, and needs a driver: FreeTDS is Debian's.
RUN case "$EXTRAS" in *mssql*) \
        apt-get update && apt-get install --yes --no-install-recommends libodbc2 odbcinst tdsodbc \
        && odbcinst -i -d -f /usr/share/tdsodbc/odbcinst.ini \
        && rm -rf /var/lib/apt/lists/* ;; \
    esac
RUN useradd --uid 10001 --no-create-home riskwatch && install -d -o riskwatch /data
COPY --from=build /opt/riskwatch /opt/riskwatch
ENV PATH=/opt/riskwatch/bin:$PATH MPLCONFIGDIR=/tmp/matplotlib
USER 10001
WORKDIR /data
EXPOSE 9464
HEALTHCHECK --interval=10s --timeout=5s --start-period=5m \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 9464); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["riskwatch"]
CMD ["serve", "--config", "/config/riskwatch.toml", "--listen", "0.0.0.0:9464", "--log-format", "json"]
