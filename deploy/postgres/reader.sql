-- Makes an account that can read the public views and nothing else. Run it as a superuser in the
-- store's database once riskwatch has started, with psql 15 or later and READER_PASSWORD in the
-- environment. It can be run again, as it must be after an upgrade that adds a view.
\set ON_ERROR_STOP on
\getenv password READER_PASSWORD
SELECT 'CREATE ROLE riskwatch_reader'
WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = 'riskwatch_reader') \gexec
ALTER ROLE riskwatch_reader LOGIN PASSWORD :'password';
ALTER ROLE riskwatch_reader SET statement_timeout = '30s';
GRANT CONNECT ON DATABASE :"DBNAME" TO riskwatch_reader;
GRANT SELECT ON
    riskwatch_alerts, riskwatch_drift, riskwatch_metrics, riskwatch_models, riskwatch_revisions,
    riskwatch_runs
TO riskwatch_reader;
