"""PostgreSQL, the service, Prometheus, Alertmanager and a mail server, with the shipped files.

Only addresses and waiting times are changed, so that everything is on loopback and quick.
"""

import json
import os
import re
import subprocess
import uuid
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import sqlalchemy as sa
import yaml

from monitor.demo.sepsis import make_unit
from tests.support.mail import MailServer
from tests.support.project import Project
from tests.support.servers import SERVERS, free_port, fresh_database, program
from tests.support.service import Service, get, wait_for
from tests.support.stays import make_stays, week

DEPLOY = Path(__file__).parents[2] / "deploy"
DASHBOARDS = {p.stem: json.loads(p.read_text()) for p in DEPLOY.glob("grafana/dashboards/*.json")}
TOKEN = "token-for-prometheus"
SITE = 'St Mary\'s "Süd" A\\B $model [[model]]'


def start(stack, executable, folder, config, *options):
    """Runs Prometheus or Alertmanager until the stack closes. Returns its address."""
    folder.mkdir()
    (folder / "config.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    command = [executable, "--config.file=config.yml", f"--web.listen-address={address}", *options]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, cwd=folder, env={})
    stack.callback(process.wait)
    stack.callback(process.kill)
    wait_for(lambda: get(f"http://{address}/-/ready").is_success, (folder / "log").read_text)
    return address


def start_alertmanager(stack, folder, smtp):
    config = yaml.safe_load((DEPLOY / "alertmanager/alertmanager.yml").read_text())
    config["global"]["smtp_smarthost"] = f"127.0.0.1:{smtp.settings['port']}"
    config["route"] |= {"group_wait": "2s", "group_interval": "1s"}
    executable = program("prometheus-alertmanager", "alertmanager")
    options = "--storage.path=data", "--cluster.listen-address="
    return start(stack, executable, folder / "alertmanager", config, *options)


def start_prometheus(stack, folder, service, alertmanager):
    config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    (job,), (receiver,) = config["scrape_configs"], config["alerting"]["alertmanagers"]
    config["global"] = {"scrape_interval": "2s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
    receiver["static_configs"] = [{"targets": [alertmanager]}]
    job |= {"scrape_timeout": "2s", "static_configs": [{"targets": [service.url[7:]]}]}
    job["authorization"]["credentials_file"] = str(folder / "token")
    (folder / "token").write_text(TOKEN)
    options = "--storage.tsdb.path=data", "--rules.alert.resend-delay=1s"
    address = start(stack, program("prometheus"), folder / "prometheus", config, *options)

    def query(expression):
        answer = get(f"http://{address}/api/v1/query", params={"query": expression}).json()
        assert answer["status"] == "success", (expression, answer)
        return answer["data"]["result"]

    return query


@contextmanager
def accounts(folder):
    """The store and its reader, made by the shipped scripts under names of their own."""
    admin, name = sa.make_url(SERVERS["postgresql"]), f"riskwatch_test_{uuid.uuid4().hex[:12]}"
    environment = {**os.environ, "STORE_PASSWORD": "one", "READER_PASSWORD": "it's two"}

    def psql(script, database=admin.database):
        script = re.sub(r"\briskwatch(?=_reader\b|\b)", name, script)
        url = admin.set(drivername="postgresql", database=database).render_as_string(False)
        command = [program("psql"), "-Xq", "-v", "ON_ERROR_STOP=1", url]
        subprocess.run(command, input=script, text=True, env=environment, check=True)

    def add_reader():
        for _ in range(2):  # Compose runs it on every start
            psql((DEPLOY / "postgres/reader.sql").read_text(), name)
        url = admin.set(username=f"{name}_reader", password="it's two", database=name)
        return sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")

    psql((DEPLOY / "postgres/store.sql").read_text())
    try:
        store = admin.set(username=name, password="one", database=name)
        yield store.render_as_string(hide_password=False), add_reader
    finally:
        psql("DROP DATABASE riskwatch (FORCE); DROP ROLE IF EXISTS riskwatch, riskwatch_reader;")


def stays_up_to_now(weeks):
    stays = make_stays(weeks=weeks + 1, per_week=600, seed=1, sites=(SITE, "South"))
    today = pd.Timestamp.now("UTC").tz_localize(None).normalize()
    shift = today - pd.Timedelta(days=today.weekday()) - week(weeks)
    for column in ("scored_at", "readmitted_at", "recorded_at"):
        stays[column] += shift
    stays = stays.assign(overridden=stays["stay"] % 5 == 0, called=stays["stay"] % 7 == 0)
    return stays, lambda number: week(number) + shift


def sepsis_model(folder):
    """Its stays are scored again and again."""
    now = pd.Timestamp.now("UTC").tz_localize(None)
    scores, onsets, _ = make_unit(now.to_pydatetime())
    recent = scores.groupby("stay_id")["scored_at"].transform("min") > now - pd.Timedelta(weeks=5)
    scores = scores[recent].replace({"unit": {"Medical": SITE}})
    onsets = onsets[onsets["stay_id"].isin(scores["stay_id"])]
    by_stay = {"id": None, "episode": "stay_id"}
    return Project(folder).write(predictions=scores, labels=onsets).model(
        name="sepsis", threshold=0.03, horizon="12h", label_lag="2d", site="unit",
        predictions={**by_stay, "subject": None, "score": "risk", "pick": "every"},
        labels={**by_stay, "time": "onset_at"},
    )  # fmt: skip


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    """A healthy model is watched until Prometheus has seen it. Then its scores fall at one site."""
    folder = tmp_path_factory.mktemp("chain")
    stays, monday = stays_up_to_now(weeks=18)
    with ExitStack() as stack:
        source_url = stack.enter_context(fresh_database("postgresql", folder))
        store_url, add_reader = stack.enter_context(accounts(folder))
        project = Project(folder, source_url, store_url).load(stays)
        readmission = project.model(
            predictions={"override": "overridden", "intervention": "called"},
            reference={"start": monday(0).date(), "end": monday(6).date()},
            features={"numeric": ["age"]},
            alerts={"recall_floor": 0.65},
        )
        models = [readmission, sepsis_model(tmp_path_factory.mktemp("sepsis"))]
        project.configure({"service": {"interval": "3s"}, "models": models})
        smtp = stack.enter_context(MailServer())
        alertmanager = start_alertmanager(stack, folder, smtp)
        service = stack.enter_context(Service(project.config_file, TOKEN))
        query = start_prometheus(stack, folder, service, alertmanager)
        wait_for(lambda: query('riskwatch_recall{model="sepsis"}'), lambda: service.log)
        pages_before = query('sum(riskwatch_alerts_firing{severity="page"})')[0]["value"][1]

        faulty = f"site <> 'South' AND scored_at >= '{monday(9)}'"
        project.sql(f"UPDATE predictions SET score = score / 4 WHERE {faulty}")
        page = wait_for(
            lambda: [mail for mail in smtp.mails if "RiskwatchRecallLow" in text_of(mail)],
            lambda: service.log + (folder / "alertmanager/log").read_text(),
        )[0]
        yield SimpleNamespace(
            project=project, service=service, query=query, reader=add_reader(), page=page,
            pages_before=pages_before,
        )  # fmt: skip


def text_of(mail):
    return mail.message.get_body(["html"]).get_content()


def test_a_fall_in_recall_reaches_whoever_is_on_call_in_one_mail(chain):
    assert chain.pages_before == "0"
    assert chain.page.to == ["on-call@hospital.example"]
    assert "readmission" in chain.page.message["Subject"]
    alert = next(a for a in chain.project.snapshot().firing if a.rule == "recall_low")
    assert alert.slice.group == SITE
    text = text_of(chain.page)
    assert alert.id in text
    assert "runbook.md#riskwatchrecalllow" in text
    assert re.search(r"description = [^<]*\d", text)  # in its own words, with figures


def test_prometheus_gets_in_with_the_token_and_nobody_without(chain):
    assert get(f"{chain.service.url}/metrics").status_code == 401
    assert get(f"{chain.service.url}/readyz").status_code == 200


def test_the_dashboards_account_can_read_every_view_and_nothing_else(chain):
    with chain.reader.connect() as connection:
        inspector = sa.inspect(connection)
        for view in inspector.get_view_names():
            assert connection.scalar(sa.text(f"SELECT count(*) FROM {view}")) > 0
        refused = [f"SELECT * FROM {table}" for table in inspector.get_table_names()]
        for statement in [*refused, "DELETE FROM riskwatch_alerts", "CREATE TABLE mine (n int)"]:
            with pytest.raises(sa.exc.ProgrammingError, match="permission denied"):
                connection.exec_driver_sql(statement)


def as_grafana_would(query, chosen):
    """With its faults: it escapes a double quote for SQL too, and a backslash for nothing."""
    formats = {
        "sqlstring": lambda v: "'" + v.replace("'", "''").replace('"', '\\"') + "'",
        "doublequote": lambda v: '"' + v.replace('"', '\\"') + '"',
    }
    query = re.sub(r"\$\{(\w+):(\w+)\}", lambda m: formats[m[2]](chosen[m[1]]), query)
    query = re.sub(r"\$model|\[\[model]]", lambda _: chosen["model"], query)  # a second pass
    now = pd.Timestamp.now("UTC")
    span = "' AND '".join(f"{t:%Y-%m-%dT%H:%M:%SZ}" for t in (now - pd.Timedelta(days=365), now))
    return re.sub(r"\$__timeFilter\((\w+)\)", rf"\1 BETWEEN '{span}'", query)


@pytest.mark.parametrize("name", sorted(DASHBOARDS))
@pytest.mark.parametrize("choice", [{}, {"dimension": "site", "group": SITE}])
def test_every_query_of_a_dashboard_returns_data(chain, name, choice):
    dashboard, chosen = DASHBOARDS[name], {}
    with chain.reader.connect() as connection:

        def rows(query):
            return pd.read_sql(sa.text(as_grafana_would(query, chosen)), connection)

        for variable in dashboard["templating"]["list"]:
            offered = rows(variable["query"]).set_index("__text")["__value"]
            assert offered.index.is_unique
            chosen[variable["name"]] = offered[choice.get(variable["name"], offered.index[0])]
        assert chosen["model"] == ("sepsis" if name == "stays" else "readmission")
        for panel in dashboard["panels"]:
            for target in panel["targets"]:
                if "expr" in target:
                    expression = as_grafana_would(target["expr"], chosen)
                    wait_for(lambda e=expression: chain.query(e), expression.__str__)
                    continue
                found = rows(target["rawSql"]).drop(columns="Error", errors="ignore")
                assert found.notna().any().all(), (panel["title"], found)
                if target["format"] == "time_series":
                    assert found["time"].is_monotonic_increasing
                    assert found["time"].dtype.kind == "M"


def sql_of_panels():
    panels = [panel for dashboard in DASHBOARDS.values() for panel in dashboard["panels"]]
    return [t["rawSql"] for panel in panels for t in panel["targets"] if "rawSql" in t]


def test_no_panel_counts_the_pooled_year_in(chain):
    chosen = {"model": "readmission", "dimension": "overall", "group": "all"}
    pooled = "SELECT count(*) FROM riskwatch_metrics WHERE period = 'year'"
    less = "WITH riskwatch_metrics AS (SELECT * FROM riskwatch_metrics WHERE period <> 'year') "
    with chain.reader.connect() as connection:
        connection.exec_driver_sql("BEGIN ISOLATION LEVEL REPEATABLE READ")  # runs go on
        assert connection.scalar(sa.text(pooled))
        for query in sql_of_panels():
            filled = as_grafana_would(query, chosen)
            rows, without = (connection.execute(sa.text(q)).all() for q in (filled, less + filled))
            assert Counter(rows) == Counter(without), query


@pytest.mark.parametrize("name", sorted(DASHBOARDS))
def test_a_dashboard_of_a_model_with_no_gauges_opens_with_cannot_tell(chain, name):
    (target,) = DASHBOARDS[name]["panels"][0]["targets"]
    (series,) = chain.query(as_grafana_would(target["expr"], {"model": "gone"}))
    assert series["metric"]["verdict"] == "cannot tell"
    assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= set(series["metric"])
