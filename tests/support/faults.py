"""Two stores on one source: one meets a fault, and must end up like the one that did not."""

import os
import signal
from contextlib import contextmanager
from itertools import count

import sqlalchemy as sa

from tests.support.project import Project

# Row ids, wall-clock times and config files differ between two stores that hold the same.
_CONTENTS = (
    "SELECT kind, window_start, window_end, revision, is_current, status, digest, fingerprint, "
    "(SELECT count(*) FROM rw_slices WHERE period_id = id), "
    "(SELECT count(*) FROM rw_metrics WHERE period_id = id) FROM rw_periods",
    "SELECT name, config_fingerprint, findings, status, run_state FROM rw_models",
    "SELECT * FROM rw_estimates",
    "SELECT * FROM rw_drift",
    "SELECT id, state, opened_window, resolved_window, summary FROM rw_alerts "
    "WHERE rule <> 'runs_failing'",  # which is meant to differ
    "SELECT alert_id, event, text FROM rw_alert_events JOIN rw_alerts a ON a.id = alert_id "
    "WHERE rule <> 'runs_failing'",
    "SELECT model, subject FROM rw_announced WHERE substr(subject, 1, 4) <> 'home'",
    "SELECT kind, channel, subject FROM rw_outbox",
)


def contents(project):
    """Results, revisions, alerts and messages."""
    with project.store.reading() as connection:
        return [sorted(map(repr, connection.exec_driver_sql(query))) for query in _CONTENTS]


def figures(project):
    """What a user is told, however many revisions it took to get there."""
    return project.export("metrics"), project.export("metrics", "--period", "trailing")


def beside(project, name, source_url=None, store_url=None):
    """Another deployment, by default with the same source and a store of its own."""
    (project.folder / name).mkdir()
    return Project(project.folder / name, source_url or project.source_url, store_url)


@contextmanager
def at_each_statement(action):
    """Calls `action` with the number and text of each statement or commit, in any database."""
    numbers = count()

    def before_statement(connection, cursor, statement, *_):
        action(next(numbers), statement)

    def before_commit(connection):
        action(next(numbers), "COMMIT")

    listeners = {"before_cursor_execute": before_statement, "commit": before_commit}
    for event, listener in listeners.items():
        sa.event.listen(sa.Engine, event, listener)
    try:
        yield
    finally:
        for event, listener in listeners.items():
            sa.event.remove(sa.Engine, event, listener)


def run_until_killed(folder, source_url, store_url, settings, as_of, point):
    """For a process of its own."""
    project = Project(folder, source_url, store_url).configure(**settings)
    with at_each_statement(lambda n, _: n == point and os.kill(os.getpid(), signal.SIGKILL)):
        project.run(as_of)
