import multiprocessing
import signal

import numpy as np
import pytest

from tests.support.faults import at_each_statement, beside, contents, run_until_killed
from tests.support.stays import make_stays, week

SETTINGS = {
    "top": {"channels": [{"name": "chat", "url": "json://127.0.0.1:1"}]},  # a run only queues
    "alerts": {"recall_floor": 0.7},
    "site": None,
}
RUNS = [week(2), week(7), week(11), week(15)]  # from no mature window to a page


@pytest.mark.parametrize(("kind", "points"), [("sqlite", 20), ("postgresql", 10)])
def test_a_run_killed_at_any_point_stores_nothing_and_the_next_equals_a_clean_one(
    project, database, kind, points
):
    stays = make_stays(weeks=10, per_week=300)
    stays.loc[stays["scored_at"] >= week(4), "score"] /= 4
    project.load(stays)
    clean = beside(project, "clean", store_url=database(kind)).configure(**SETTINGS)
    victim = beside(project, "victim", store_url=database(kind)).configure(**SETTINGS)
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["tests.support.project"])
    rng = np.random.default_rng(9)
    # One point in each equal part of a run, so that reading and writing both get their share.
    shares = (rng.permutation(points) + rng.random(points)) / points
    shares[shares.argmax()] = 0.9999  # the last commit
    cut_short = []

    for as_of, shares_of_run in zip(RUNS, np.array_split(shares, len(RUNS)), strict=True):
        before, statements = contents(clean), []
        victim.store.migrate()
        with at_each_statement(lambda _, text, seen=statements: seen.append(text)):
            clean.run(as_of)
        # The run's own last commit follows its entry in the log. What comes after it only reads.
        logged = max(n for n, text in enumerate(statements) if text.startswith("UPDATE rw_runs"))
        del statements[statements.index("COMMIT", logged) + 1 :]
        # Latest first, because a store's first run records its config once, and is longer for it.
        for share in sorted(shares_of_run, reverse=True):
            point = int(share * len(statements))
            cut_short.append(statements[point])
            arguments = (victim.folder, victim.source_url, victim.store_url, SETTINGS, as_of, point)
            process = processes.Process(target=run_until_killed, args=arguments)
            process.start()
            process.join()
            assert process.exitcode == -signal.SIGKILL
            assert contents(victim) == before

        victim.run(as_of)
        assert contents(victim) == contents(clean)

    assert {"SELECT", "INSERT", "COMMIT"} <= {text.split()[0] for text in cut_short}
    assert victim.stored("SELECT id FROM rw_outbox WHERE kind = 'page'")
    statuses = [status for (status,) in victim.stored("SELECT status FROM rw_runs")]
    assert set(statuses) == {"succeeded", "interrupted"}
    assert statuses.count("succeeded") == len(RUNS)
