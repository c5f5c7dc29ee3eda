import os
import signal
from functools import partial

import dask
import pytest
import sqlalchemy as sa
from distributed import Client, LocalCluster, Security
from distributed.comm import tcp

from monitor.errors import InputError, UnavailableError
from monitor.pipeline.workers import start_workers
from tests.support.faults import beside
from tests.support.project import Project
from tests.support.stays import make_stays, week

SETTINGS = {"reference": {"start": week(0), "end": week(3)}, "subgroups": ["sex"]}


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as running:
        yield running


def test_a_dask_cluster_gives_the_results_of_one_process_even_if_a_worker_is_killed(
    cluster, project, monkeypatch
):
    monkeypatch.setattr("monitor.ingest.survey.BATCH_ROWS", 300)
    project.load(make_stays(weeks=12)).configure(**SETTINGS).run(week(14))
    with Client(cluster, set_as_default=False) as client:
        workers = sorted(client.run(os.getpid).values())
    killed = []

    def kill_once(model, done, total):
        if 0 < done < total and not killed:
            killed.append(workers[0])
            os.kill(workers[0], signal.SIGKILL)

    for name, options in (("calm", {}), ("killed", {"progress": kill_once})):
        remote = beside(project, name)
        remote.configure({"service": {"dask_scheduler": cluster.scheduler_address}}, **SETTINGS)
        assert remote.run(week(14), **options).windows_revised == 12
        assert remote.export() == project.export()
        assert remote.export("drift") == project.export("drift")
    assert killed


@pytest.fixture
def traffic(monkeypatch):
    """Every byte that the client and the scheduler, which are both in this process, send or get."""
    frames = []
    to_frames, from_frames = tcp.to_frames, tcp.from_frames

    async def sending(*arguments, **options):
        sent = await to_frames(*arguments, **options)
        frames.extend(map(bytes, sent))
        return sent

    async def receiving(received, **options):
        frames.extend(map(bytes, received))
        return await from_frames(received, **options)

    monkeypatch.setattr(tcp, "to_frames", sending)
    monkeypatch.setattr(tcp, "from_frames", receiving)
    return frames


def test_workers_read_secrets_from_their_own_environment(
    cluster, traffic, database, tmp_path, monkeypatch
):
    project = Project(tmp_path, database("postgresql")).load(make_stays(weeks=2))
    url = sa.make_url(project.source_url)
    secrets = {"SOURCE_PASSWORD": url.password or "pw-7f3a9c", "KEY_PHRASE": "phrase-51e0b2"}
    source = {
        "url": url.set(password="HERE")
        .render_as_string(False)
        .replace("HERE", "${SOURCE_PASSWORD}"),
        "connect_args": {"sslpassword": "${KEY_PHRASE}"},
    }
    project.configure(
        {"service": {"dask_scheduler": cluster.scheduler_address}}, predictions=source
    )
    for name, value in secrets.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(
        InputError, match=r"task on .* uses \$\{SOURCE_PASSWORD\}, which is not set"
    ):
        project.run()

    with Client(cluster, set_as_default=False) as client:
        client.run(lambda: os.environ.update(secrets))
    traffic.clear()
    assert project.run().rows_read == 600
    seen = b"".join(traffic)
    assert url.database.encode() in seen
    assert secrets["KEY_PHRASE"].encode() not in seen
    assert f":{secrets['SOURCE_PASSWORD']}@".encode() not in seen


@pytest.mark.parametrize(
    "source",
    [
        {"url": "postgresql://ada:s3cret@db.example/ward"},
        {"url": "postgresql://${DB_USER}:s3cret@db.example/ward"},
        {"url": "postgresql://db.example/ward?user=ada&password=s3cret"},
        {"url": "duckdb:///ward.db?motherduck_token=${DB_TOKEN}"},
        {"url": "snowflake://ada@ward", "connect_args": {"private_key_file_pwd": "s3cret"}},
    ],
)
def test_a_secret_that_a_task_would_carry_needs_tls(project, source, monkeypatch):
    monkeypatch.setenv("DB_USER", "ada")
    monkeypatch.setenv("DB_TOKEN", "s3cret")
    project.configure(
        {"service": {"dask_scheduler": "tcp://dask.example:8786"}}, predictions=source
    )
    with pytest.raises(InputError, match="in clear") as refusal:
        _ = project.config
    assert "s3cret" not in str(refusal.value)
    project.configure(
        {"service": {"dask_scheduler": "tls://dask.example:8786"}}, predictions=source
    )
    assert project.config.models[0].predictions.url


def test_a_cluster_with_tls_is_reached_with_the_certificates_of_dasks_configuration(project):
    security = Security.temporary()
    tls = {
        "ca-file": security.tls_ca_file,
        "client.cert": security.tls_client_cert,
        "client.key": security.tls_client_key,
    }
    with LocalCluster(
        n_workers=1, processes=False, protocol="tls", host="127.0.0.1", security=security,
        dashboard_address=None,
    ) as secure:  # fmt: skip
        project.load(make_stays(weeks=1))
        project.configure({"service": {"dask_scheduler": secure.scheduler_address}})
        with pytest.raises(InputError, match="certificates"):
            project.run()
        with dask.config.set({f"distributed.comm.tls.{key}": pem for key, pem in tls.items()}):
            assert project.run().rows_read == 300


def test_tasks_really_leave_this_process(cluster):
    with start_workers(1, cluster.scheduler_address) as workers:
        assert workers.call(os.getpid) != os.getpid()


def test_a_local_worker_that_dies_is_a_clear_error():
    with start_workers(2) as workers, pytest.raises(UnavailableError, match="worker process died"):
        workers.call(partial(os._exit, 1))
