import math
import re

import pandas as pd
import pytest
import sqlalchemy as sa

from monitor.onboarding.check_tables import check_tables
from tests.support.mail import MailServer, Receiver
from tests.support.project import Project
from tests.support.servers import free_port
from tests.support.stays import make_stays, split, up_to_now, week

STAYS = make_stays(weeks=10, per_week=300)
FEW_STAYS = STAYS.head(600)  # for checks of the set-up, and not of the data
REFERENCE = {"start": week(0).date(), "end": week(4).date()}


def check(project, *arguments):
    """The exit code, and the level and words of each topic's worst line."""
    result = project.command("check", *arguments)
    assert not re.search(r"\b[79]00\d{4}\b", result.out + result.err), "an id was printed"
    lines = re.findall(r"^  (\w+) +(\w+(?: delay)?) +(.*(?:\n {9}.*)*)", result.out, re.M)
    lines.sort(key=lambda line: ["ok", "warning", "failed"].index(line[0]))
    return result.code, {topic: f"{level}: {words}" for level, topic, words in lines}


@pytest.mark.parametrize("kind", ["sqlite", "postgresql", "mariadb"])
def test_a_sound_set_up_passes_once_the_suggested_indexes_are_made(tmp_path, database, kind):
    project = Project(tmp_path, database(kind)).load(STAYS).configure(reference=REFERENCE)
    statements = re.findall("CREATE INDEX.*;", project.command("check").out)
    assert len(statements) == 4
    for statement in statements:
        project.sql(statement)

    code, found = check(project)
    assert ("account" in found) == (kind == "postgresql")  # the tests' account can write
    found.pop("account", None)
    assert found.pop("feeds").startswith("warning: No prediction has been made overall since")
    assert (code, [line for line in found.values() if not line.startswith("ok")]) == (0, [])
    events = STAYS["readmitted"].sum()
    assert found["join"] == f"ok: {events} of {events} labels (100.0%) match a prediction."
    assert not (tmp_path / "riskwatch.db").exists()


@pytest.mark.parametrize(
    ("kind", "create", "drop"),
    [
        ("postgresql", "ROLE {0} LOGIN PASSWORD 'pw'", "OWNED BY {0}; DROP ROLE {0}"),
        ("mariadb", "USER {0} IDENTIFIED BY 'pw'", "USER {0}"),
    ],
)
def test_select_on_two_tables_is_all_that_the_account_needs(tmp_path, database, kind, create, drop):
    owner = Project(tmp_path, database(kind)).load(FEW_STAYS)
    url = sa.make_url(owner.source_url)
    name = url.database  # accounts are shared by the whole server, so it must be unique
    url = url.set(username=name, password="pw").render_as_string(hide_password=False)
    owner.sql(f"CREATE {create.format(name)}")
    try:
        project = Project(tmp_path, url)
        owner.sql(f"GRANT SELECT ON predictions TO {name}")
        code, found = check(project)
        assert (code, "denied" in found["labels"]) == (2, True)
        owner.sql(f"GRANT SELECT ON labels TO {name}")
        code, found = check(project)
        assert (code, "account" in found) == (0, False)
        assert project.run().rows_read == len(FEW_STAYS)
    finally:
        owner.sql(f"DROP {drop.format(name)}")


def test_both_sides_faults_are_told_at_once(project):
    project.load(STAYS).configure(predictions={"score": "scor"}, labels={"table": "nowhere"})
    code, found = check(project)
    assert code == 2
    assert 'Did you mean "score"?' in found["predictions"]
    assert "no such table" in found["labels"]


def test_a_server_that_is_away_fails_without_showing_its_password(tmp_path):
    url = f"postgresql+psycopg://me:hunter2@127.0.0.1:{free_port()}/hospital"
    code, found = check(Project(tmp_path, url, url))
    assert code == 1
    assert found["store"].startswith("failed: Cannot use the store")
    assert found["predictions"].startswith("failed: Cannot connect")
    assert "hunter2" not in str(found)


def test_a_postgresql_store_is_looked_at_and_not_migrated(tmp_path, database):
    project = Project(tmp_path, store_url=database("postgresql")).load(FEW_STAYS)
    assert "will be set up" in check(project)[1]["store"]
    assert "will be set up" in check(project)[1]["store"]
    project.store.migrate()
    assert "is up to date" in check(project)[1]["store"]
    project.store_url += "?options=-cdefault_transaction_read_only%3Don"
    assert "cannot write" in check(project.configure())[1]["store"]


@pytest.mark.parametrize(("every", "code", "level"), [(1, 2, "failed"), (2, 0, "warning")])
def test_labels_whose_ids_are_written_another_way_lower_the_join_rate(project, every, code, level):
    predictions, labels = split(STAYS)
    labels["stay"] = ["0" * (n % every == 0) + str(stay) for n, stay in enumerate(labels["stay"])]
    exit_code, found = check(project.write(predictions=predictions, labels=labels))
    matched = len(labels) - math.ceil(len(labels) / every)
    assert exit_code == code
    assert found["join"].startswith(f"{level}: {matched} of {len(labels)} labels")


def test_a_label_lag_that_is_too_short_gets_one_that_passes(project):
    project.load(STAYS).configure(label_lag="1d")
    events = STAYS[STAYS["readmitted"]]
    late = (events["recorded_at"] - events["readmitted_at"] > pd.Timedelta(days=1)).mean()
    line = check(project)[1]["label delay"]
    assert line.startswith(f"warning: {late:.1%} of events")
    assert 'label_lag = "5d"' in line
    assert check(project.configure(label_lag="5d"))[1]["label delay"].startswith("ok")


def test_thin_slices_are_named_unless_they_are_too_small_to_name(project):
    stays = STAYS.copy()
    stays.loc[stays.index % 60 == 0, "site"] = "Cottage"
    stays.loc[stays.index[-1], "site"] = "Home of one patient"
    line = check(project.load(stays))[1]["slices"]
    assert line.startswith("warning: 2 of 5")
    assert "site Cottage; 1 under min_cell" in line


@pytest.mark.parametrize(
    ("settings", "topic", "words"),
    [
        ({"threshold": 1}, "flags", "warning: 0.0% of predictions"),
        ({"card": {"next_review": "2020-01-06"}}, "card", "warning: Its review was due"),
        ({"horizon": "1h"}, "outcomes", "warning: 0 events"),
        ({"horizon": "3600d"}, "outcomes", "warning: No window is mature"),
        ({"labels": {"recorded": None}}, "label delay", "warning: Unknown"),
        ({}, "reference", "None is given, so it will be the first weeks, 2025-01-06 to 2025-04-06"),
        ({"reference": {"start": "2020-01-06", "end": "2020-03-02"}}, "reference", "no prediction"),
        ({"predictions": {"score": "age"}}, "data", "is outside 0-1"),
        ({"predictions": {"subject": None}, "site": "patient"}, "data", "cannot be a subgroup"),
        ({"predictions": {"time": "sex"}}, "data", "No prediction has a time"),
    ],
)
def test_a_setting_that_does_not_fit_the_data_is_pointed_out(project, settings, topic, words):
    assert words in check(project.load(FEW_STAYS).configure(**settings))[1][topic]


def test_messages_are_sent_only_when_asked_for_and_a_channel_that_fails_is_named(project):
    with MailServer() as smtp, Receiver() as chat:
        channels = [
            {"name": "mail", "to": ["ml@hospital.example"]},
            {"name": "chat", "url": chat.url},
        ]
        project.load(FEW_STAYS).configure({"email": smtp.settings, "channels": channels})
        assert (check(project)[0], smtp.mails, chat.posts) == (0, [], [])
        assert check(project, "--send-test")[0] == 0
        assert (len(smtp.mails), len(chat.posts)) == (1, 1)
        chat.status = 500
        code, found = check(project, "--send-test")
    assert code == 1
    assert found["channels"].startswith('failed: "chat"')
    assert Receiver.SECRET not in found["channels"]


def test_a_mail_server_that_only_the_weekly_email_uses_is_tried(project):
    report = {"to": ["lead@hospital.example", "board@hospital.example"]}
    with MailServer() as smtp:
        project.load(FEW_STAYS).configure({"email": smtp.settings}, report=report)
        assert (check(project, "--send-test")[0], len(smtp.mails)) == (0, 1)
    code, found = check(project, "--send-test")
    assert code == 1 and found["channels"].startswith("failed")


def test_feeds_that_are_arriving_pass(project):
    assert check(project.load(up_to_now(FEW_STAYS)))[1]["feeds"].startswith("ok")


@pytest.mark.parametrize(
    ("score", "words"),
    [
        (STAYS["score"] / 2.6, "observed over expected is 2."),
        ((STAYS["score"] * 3).clip(upper=1), "Are some left out?"),
        (STAYS["score"].to_numpy()[::-1], "ROC-AUC is 0."),
    ],
)
def test_a_reference_too_bad_to_be_true_is_questioned(project, score, words):
    project.load(STAYS.assign(score=score)).configure(reference={**REFERENCE, "end": week(10)})
    line = check(project)[1]["reference"]
    assert line.startswith("warning") and words in line


def test_it_fails_when_nearly_all_labels_are_void(project):
    early = STAYS["readmitted_at"] - pd.Timedelta(days=60) * (STAYS.index % 50 > 0).astype(int)
    code, found = check(project.load(STAYS.assign(readmitted_at=early)))
    assert code == 2 and found["outcomes"].startswith("failed: Nearly all labels are void")


def test_it_fails_whatever_a_run_would_refuse(project):
    stays = make_stays(weeks=20, per_week=100)
    project.load(stays).run()
    in_percent = stays["score"].mask(stays["scored_at"] < week(1), 100 * stays["score"])
    for spoil in (
        lambda: project.sql("DELETE FROM labels"),
        lambda: project.load(stays.assign(readmitted_at=pd.NaT)),
        lambda: project.load(stays.assign(score=in_percent)),
    ):
        spoil()
        run, (code, found) = project.command("run", "--full"), check(project)
        assert code == run.code != 0 and found["data"].removeprefix("failed: ") in run.err


def test_index_advice_knows_a_view_from_a_table_in_another_case(project):
    project.load(STAYS.head(50)).sql("CREATE VIEW events AS SELECT * FROM labels")
    project.configure(predictions={"table": "Predictions"}, labels={"table": "events"})
    ours, theirs = check_tables(project.config.models[0])
    assert (ours.message.count("CREATE INDEX"), theirs.level) == (2, "ok")
    assert "a view" in theirs.message
