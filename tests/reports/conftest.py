import pytest

from monitor.config.load import load_config
from monitor.store.database import Store
from monitor.store.snapshots import load_snapshot
from tests.support.project import Project
from tests.support.stays import make_stays, week


@pytest.fixture(scope="session")
def demo(demo_config):
    """The demo's model and snapshot."""
    config = load_config(demo_config)
    with Store(config.store.url).reading() as connection:
        return config.models[0], load_snapshot(connection, "readmission")


@pytest.fixture(scope="session")
def steady(tmp_path_factory):
    """The model and snapshot of two sites where nothing goes wrong."""
    project = Project(tmp_path_factory.mktemp("steady")).load(make_stays(12, 600))
    project.configure(
        outcome="fall",
        unit="visit",
        subgroups=["sex"],
        reference={"start": week(0), "end": week(4)},
        alerts={"recall_floor": 0.6},
    ).run(week(12))
    return project.config.models[0], project.snapshot()
