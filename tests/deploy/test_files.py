"""The shipped files, held to their own programs' checks and to each other."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer
import yaml

from deploy.grafana import build
from monitor.alerts.rules import PAGING_RULES, WARNING_RULES
from monitor.cli import app
from monitor.server.gauges.catalog import families
from tests.support.servers import program

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
RULES_TEXT = (DEPLOY / "prometheus/rules.yml").read_text()
ALERTS = [r for g in yaml.safe_load(RULES_TEXT)["groups"] for r in g["rules"] if "alert" in r]
OWN_SOURCE = ("-f", "docker-compose.yml", "-f", "deploy/compose.own-source.yml")
SECRETS = (
    "POSTGRES_PASSWORD",
    "STORE_PASSWORD",
    "READER_PASSWORD",
    "GRAFANA_PASSWORD",
    "RISKWATCH_TOKEN",
)


def run(name, *arguments, **options):
    return subprocess.run([program(name), *arguments], capture_output=True, text=True, **options)


def compose(*files, **secrets):
    environment = {"PATH": os.environ["PATH"], **secrets}
    arguments = ("--env-file", os.devnull, *files, "config", "--format", "json")
    return run("docker-compose", *arguments, cwd=ROOT, env=environment)


def parse_command(arguments):
    name, *rest = arguments
    return typer.main.get_command(app).commands[name].make_context(name, rest).params


def test_the_rules_pass_their_tests_and_each_has_one_in_which_it_fires():
    tested = run("promtool", "test", "rules", "rules_test.yml", cwd=DEPLOY / "prometheus")
    assert tested.returncode == 0, tested.stdout + tested.stderr
    tests = yaml.safe_load((DEPLOY / "prometheus/rules_test.yml").read_text())["tests"]
    fired = {c["alertname"] for test in tests for c in test["alert_rule_test"] if c["exp_alerts"]}
    assert fired == {rule["alert"] for rule in ALERTS}


def test_the_rules_relay_every_paging_rule_and_use_only_gauges_that_exist():
    named = set(re.findall(r'rule="(\w+)"', RULES_TEXT))
    (left_out,) = re.findall(r'severity="page",\s*rule!~"([\w|]+)"', RULES_TEXT)
    assert named <= {*PAGING_RULES, "blind"}
    assert set(left_out.split("|")) == {*named, "runs_failing"}  # the general rule relays the rest
    assert set(re.findall(r"riskwatch_(\w+)", RULES_TEXT)) <= {gauge.name for gauge in families()}


def test_each_rule_links_to_its_own_entry_in_the_runbook():
    runbook = (ROOT / "docs/runbook.md").read_text()
    assert re.findall(r"^#+ (Riskwatch\w+)$", runbook, re.M) == [rule["alert"] for rule in ALERTS]
    for rule in ALERTS:
        assert rule["annotations"]["runbook"] == f"docs/runbook.md#{rule['alert'].lower()}"
    assert [name for name in WARNING_RULES if f"`{name}`" not in runbook] == []


@pytest.mark.parametrize(
    ("severity", "receiver"), [("page", "on-call"), ("warning", "model-owners")]
)
def test_alertmanager_routes_by_severity(severity, receiver):
    config = f"--config.file={DEPLOY / 'alertmanager/alertmanager.yml'}"
    routed = run("amtool", "config", "routes", "test", config, f"severity={severity}", "model=m")
    assert routed.stdout.strip() == receiver


def test_the_dashboards_are_what_their_script_writes_and_use_the_provisioned_sources():
    assert {path: path.read_text() for path in build.FOLDER.iterdir()} == build.files()
    provisioned = (DEPLOY / "grafana/provisioning/datasources/riskwatch.yml").read_text()
    sources = {(s["type"], s["uid"]) for s in yaml.safe_load(provisioned)["datasources"]}
    panels = [panel for text in build.files().values() for panel in json.loads(text)["panels"]]
    assert {tuple(t["datasource"].values()) for p in panels for t in p["targets"]} == sources


def test_no_panel_is_green_without_data():
    """Grafana gives such a panel the colour of its lowest step."""
    panels = [panel for text in build.files().values() for panel in json.loads(text)["panels"]]
    tiles = [p["fieldConfig"]["defaults"] for p in panels if p["type"] in ("stat", "bargauge")]
    assert {tile["thresholds"]["steps"][0]["color"] for tile in tiles} == {"text", "orange", "red"}


def test_each_dashboard_links_to_the_others_and_carries_only_the_model():
    dashboards = {d["uid"]: d for d in map(json.loads, build.files().values())}
    for uid, dashboard in dashboards.items():
        assert {(link["url"], link["includeVars"]) for link in dashboard["links"]} == {
            (f"/d/{other}?${{model:queryparam}}", False) for other in dashboards if other != uid
        }


@pytest.mark.parametrize("files", [(), OWN_SOURCE])
def test_compose_is_valid_pinned_and_on_loopback(files):
    result = compose(*files, **dict.fromkeys(SECRETS if files else (), "s3cret"))
    assert result.returncode == 0, result.stderr
    project = json.loads(result.stdout)
    services = project["services"]
    for name, service in services.items():
        assert "build" in service or re.search(r":v?\d+\.\d+", service["image"]), name
        assert "healthcheck" in service or name in ("riskwatch", "reader")
        assert {port["host_ip"] for port in service.get("ports", ())} <= {"127.0.0.1"}
        for volume in service.get("volumes", ()):
            shipped = volume["type"] == "bind" and volume["target"] != "/config"
            assert not shipped or Path(volume["source"]).exists(), volume
    assert parse_command(services["riskwatch"]["command"])["listen"] == "0.0.0.0:9464"
    assert services["grafana"]["environment"]["GF_PLUGINS_PREINSTALL_DISABLED"] == "true"
    token = services["riskwatch"]["environment"]["RISKWATCH_TOKEN"]
    assert project["configs"]["token"]["content"] == token
    assert ("demo" in result.stdout.replace(str(ROOT), "")) == (not files)


def test_compose_with_your_own_source_refuses_the_demo_s_secrets():
    for missing in SECRETS:
        result = compose(*OWN_SOURCE, **{name: "s3cret" for name in SECRETS if name != missing})
        assert (result.returncode, missing in result.stderr) == (1, True)


def test_the_image_is_not_root_and_is_built_only_from_what_its_context_holds():
    dockerfile = (ROOT / "Dockerfile").read_text()
    assert re.findall("^USER (.*)", dockerfile, re.M) == ["10001"]
    copied = {
        n for line in re.findall(r"^COPY (?!--)(.*) \S+$", dockerfile, re.M) for n in line.split()
    }
    assert copied == set(re.findall("^!(.*)", (ROOT / ".dockerignore").read_text(), re.M))
    assert all((ROOT / name).exists() for name in copied)
    assert parse_command(json.loads(re.findall("^CMD (.*)", dockerfile, re.M)[0]))["listen"]


def extras_installed_by_the_image(extras):
    """What each of the Dockerfile's `uv sync` lines asks for, when a shell runs it."""
    dockerfile = (ROOT / "Dockerfile").read_text()
    setting = re.search("^ENV (ALL_EXTRAS=.*)", dockerfile, re.M)[1]
    lines = [f"echo {line}" for line in re.findall("^RUN (uv sync .*)", dockerfile, re.M)]
    script = "\n".join([setting, *lines])
    printed = run("sh", "-c", script, env={"EXTRAS": extras}).stdout
    return [set(re.findall(r"--extra (\S+)", line)) for line in printed.splitlines()]


def test_the_image_can_be_given_every_extra_and_has_no_warehouse_driver_unless_asked():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    drivers = "mssql oracle snowflake databricks bigquery duckdb"
    service = json.loads(compose(RISKWATCH_EXTRAS=drivers).stdout)["services"]["riskwatch"]
    asked, every = service["build"]["args"]["EXTRAS"], set(project["optional-dependencies"])
    assert extras_installed_by_the_image(asked) == [every] * 2
    assert extras_installed_by_the_image("") == [every - set(drivers.split())] * 2


def test_systemd_accepts_the_unit(tmp_path):
    unit = (DEPLOY / "systemd/riskwatch.service").read_text()
    executable, *arguments = shlex.split(re.search("^ExecStart=(.*)", unit, re.M)[1])
    assert parse_command(arguments)["log_format"] == "json"
    installed = shutil.which("riskwatch", path=Path(sys.executable).parent)
    (tmp_path / "riskwatch.service").write_text(unit.replace(executable, installed))
    verified = run("systemd-analyze", "verify", tmp_path / "riskwatch.service")
    assert (verified.returncode, "riskwatch.service" in verified.stderr) == (0, False)
