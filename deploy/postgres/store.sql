-- Makes the store: a database, and an ordinary account that owns it. Run it once as a superuser,
-- with psql 15 or later and STORE_PASSWORD in the environment.
\getenv password STORE_PASSWORD
CREATE ROLE riskwatch LOGIN PASSWORD :'password';
CREATE DATABASE riskwatch OWNER riskwatch;
REVOKE ALL ON DATABASE riskwatch FROM PUBLIC;
