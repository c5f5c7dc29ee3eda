import gc
import os
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import pytest
import trustme
from filelock import FileLock
from hypothesis import settings
from threadpoolctl import threadpool_limits

from monitor.config.load import load_config
from monitor.demo.folder import write_demo
from monitor.pipeline.run import RunOptions, run_models
from monitor.results.snapshot import Run
from monitor.store import database as store_database
from monitor.store.database import Store
from monitor.store.snapshots import load_snapshot
from monitor.store.tables import secret
from tests.support.counted import Counted
from tests.support.project import Project
from tests.support.servers import fresh_database

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def with_a_known_secret(connection, migrate=store_database.migrate):
    """The same noise in every run of the tests."""
    migrate(connection)
    connection.execute(secret.update().values(secret=b"of the tests"))


store_database.migrate = with_a_known_secret
threadpool_limits(1)  # each core already has a worker
gc.set_threshold(100_000)  # with everything imported, the default costs a sixteenth of the time

# The real readmission data is not part of the project. Its tests exist only where it does.
REAL_DATA = os.environ.get("RISKWATCH_REAL_DATA")
collect_ignore = [] if REAL_DATA else ["real_data"]

MACHINE_ENVIRONMENT = dict(os.environ)  # as it was before any fixture changed it
DEMO_NOW = datetime(2026, 6, 17, 9, 0, tzinfo=UTC)

# The longest files go first, so that both workers end on short ones. The first builds the demo
# while the other worker has no use for it.
LONGEST = [
    "reports/test_in_a_browser.py",
    "server/test_serve.py",
    "test_one_verdict.py",
    "real_data/test_readmission.py",
    "deploy/test_chain.py",
    "alerts/test_soundness.py",
    "pipeline/test_run.py",
    "pipeline/test_workers.py",
    "pipeline/faults/test_kills.py",
    "pipeline/faults/test_outages.py",
    "demo/test_demo.py",
    "test_year.py",
    "test_walkthrough.py",
]


def pytest_collection_modifyitems(items):
    places = {Path(__file__).parent / name: place for place, name in enumerate(LONGEST)}
    items.sort(key=lambda item: places.get(item.path, len(places)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"No test may skip in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def no_public_authorities(tmp_path_factory):
    """Tests stay on loopback. Loading every authority costs more than a query of MariaDB does."""
    path = tmp_path_factory.mktemp("authorities") / "unused.pem"
    trustme.CA().cert_pem.write_to_path(path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SSL_CERT_FILE", str(path))
        yield


@pytest.fixture
def database(tmp_path):
    """Call with "sqlite", "duckdb", "postgresql" or "mariadb" for the URL of an empty database."""
    with ExitStack() as stack:
        yield lambda kind: stack.enter_context(fresh_database(kind, tmp_path))


@pytest.fixture
def counted():
    return Counted()


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    Project(folder).store.migrate()
    return folder / "riskwatch.db"


@pytest.fixture
def project(tmp_path, empty_store):
    return Project(tmp_path, empty_store=empty_store)


@pytest.fixture(scope="session")
def demo_config(tmp_path_factory, worker_id):
    """The config file of the demo hospital, run as of DEMO_NOW. Tests only read it."""
    folder = tmp_path_factory.getbasetemp()
    if worker_id != "master":
        folder = folder.parent  # which all workers share
    path = folder / "demo" / "riskwatch.toml"
    with FileLock(folder / "demo.lock"):
        if not path.exists():
            config = load_config(write_demo(path.parent, DEMO_NOW))
            store = Store(config.store.url)
            outcomes = run_models(config, config.models, store, RunOptions(DEMO_NOW))
            assert isinstance(outcomes["readmission"], Run), outcomes
    return path


@pytest.fixture(scope="session")
def real_data():
    return Path(REAL_DATA)


@pytest.fixture(scope="session")
def demo(demo_config):
    """The demo's model and snapshot."""
    config = load_config(demo_config)
    with Store(config.store.url).reading() as connection:
        return config.models[0], load_snapshot(connection, "readmission")
