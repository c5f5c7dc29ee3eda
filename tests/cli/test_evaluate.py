import gzip

import pandas as pd
import pytest

import monitor
from monitor.results.too_few import NOT_ENOUGH
from tests.support.numbers import numbers
from tests.support.project import riskwatch
from tests.support.stays import make_stays


@pytest.fixture(scope="module")
def table():
    stays = make_stays(weeks=1, per_week=240, sites=("North", "Zürich", "NA"))
    return stays[["score", "site"]].assign(label=stays["readmitted"].astype(int))


def evaluate(path, *more):
    columns = "--score", "score", "--label", "label", "--threshold", "0.125", "--by", "site"
    return riskwatch("evaluate", path, *columns, "--format", "json", *more)


@pytest.fixture(scope="module")
def clean(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("clean") / "scores.csv"
    table.to_csv(path, index=False)
    return evaluate(path).json()


def relabel(table, yes, no):
    return table.assign(label=table["label"].map({1: yes, 0: no}))


TEXTS = {
    "semicolons and decimal commas": lambda t: t.to_csv(index=False, sep=";", decimal=","),
    "tabs": lambda t: t.to_csv(index=False, sep="\t"),
    "a byte-order mark and CRLF": lambda t: "\ufeff" + t.to_csv(index=False, lineterminator="\r\n"),
    "a title": lambda t: 'Scores, "March\n\nsep=,\n' + t.to_csv(index=False),
    "empty rows": lambda t: t.to_csv(index=False).replace("\n", "\n\n,,\n \n", 3),
    "other capitals": lambda t: t.set_axis([" Score ", "SITE", "Label"], axis=1).to_csv(
        index=False
    ),
    "percent signs": lambda t: t.assign(score=[f"{100 * s:.4f}%" for s in t["score"]]).to_csv(),
    "TRUE": lambda t: relabel(t, "TRUE", "FALSE").to_csv(),
    "Yes": lambda t: relabel(t, "Yes", "no").to_csv(),
    "y": lambda t: relabel(t, "y", "n").to_csv(),
    "1.0": lambda t: relabel(t, 1.0, 0.0).to_csv(),
    "stray spaces": lambda t: t.to_csv(index=False).replace("North", "North ", 9),
    "rows in another order": lambda t: t.sample(frac=1, random_state=0).to_csv(),
}


@pytest.mark.parametrize("form", TEXTS)
def test_a_csv_as_people_save_it_gives_the_clean_result(form, table, clean, tmp_path):
    (tmp_path / "scores.csv").write_bytes(TEXTS[form](table).encode())
    assert evaluate(tmp_path / "scores.csv").json() == clean


def test_parquet_excel_and_gzip_give_the_clean_result(table, clean, tmp_path):
    table.to_parquet(tmp_path / "s.parquet")
    (tmp_path / "s.csv.gz").write_bytes(gzip.compress(table.to_csv().encode()))
    with pd.ExcelWriter(tmp_path / "s.xlsx") as book:
        pd.DataFrame({"About": ["Scores for March"]}).to_excel(book, sheet_name="Notes")
        table.to_excel(book, sheet_name="Data", startrow=3, startcol=1, index=False)
    for name in ("s.parquet", "s.csv.gz", "s.xlsx"):
        assert evaluate(tmp_path / name).json() == clean, name


def test_two_sheets_that_fit_need_the_option(table, clean, tmp_path):
    with pd.ExcelWriter(tmp_path / "s.xlsx") as book:
        table.head(50).to_excel(book, sheet_name="Old")
        table.to_excel(book, sheet_name="New")
    assert "several sheets that fit: Old, New" in evaluate(tmp_path / "s.xlsx").err
    assert evaluate(tmp_path / "s.xlsx", "--sheet", "New").json() == clean


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_one_option(encoding, table, clean, tmp_path):
    table.to_csv(tmp_path / "s.csv", encoding=encoding)
    refused = evaluate(tmp_path / "s.csv")
    assert refused.code == 2 and "encoding option" in refused.err
    assert evaluate(tmp_path / "s.csv", "--encoding", encoding).json() == clean


def test_named_outcomes_need_positive_and_a_third_value_is_never_negative(table, clean, tmp_path):
    named = relabel(table, "readmitted", "home")
    named.to_csv(tmp_path / "s.csv")
    assert "positive option" in evaluate(tmp_path / "s.csv").err
    assert evaluate(tmp_path / "s.csv", "--positive", "readmitted").json() == clean

    named.loc[named.index[named["label"] == "home"][:3], "label"] = "invalid"
    named.to_csv(tmp_path / "s.csv")
    result = evaluate(tmp_path / "s.csv", "--positive", "readmitted")
    assert '3 × label value "invalid" is neither' in result.err
    assert next(r["n"] for r in result.json() if r["metric"] == "accuracy") == 237


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (
            "score,site,label\n0.2,N,1\n\n73,N,0\n",
            's.csv line 4: score 73 in column "score" is outside 0-1',
        ),
        ("scores,site,label\n0.2,N,1\n", 'no column "score". Did you mean "scores"?'),
        ("0.2,Jane Doe,1\n0.3,N,0\n", "does not look like a header"),
        ("score,site,label\n0,2,N,1\n", "line 2 has more cells than the header"),
        ("score,site,label\n0.1,N,1\n0.2,N,1,2,3\n", "line 3 has more cells than the header"),
        ('score,site,label\n0.2,"N,1\n', "never closed"),
        ("score,score,site,label\n0.2,0.3,N,1\n", '2 columns called "score"'),
        ("score,site,label\n", "has no rows"),
        ("\n", "is empty"),
        ("score,site,label\nhigh,N,1\n", 'no number in column "score"'),
        ("score,site,label\n" + "".join(f"0.2,P{n},1\n" for n in range(501)), "limit of 500"),
    ],
)
def test_bad_input_gets_one_clear_message_and_writes_nothing(text, says, tmp_path):
    (tmp_path / "s.csv").write_text(text)
    result = evaluate(tmp_path / "s.csv", "--out", tmp_path / "out.json")
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert says in result.err and "Jane" not in result.err
    assert not (tmp_path / "out.json").exists()


def test_the_input_is_never_overwritten(table, tmp_path):
    table.to_csv(tmp_path / "s.csv")
    assert evaluate(tmp_path / "s.csv", "--out", tmp_path / "s.csv").code == 2
    assert len(pd.read_csv(tmp_path / "s.csv")) == len(table)


def test_percent_scores_match_probabilities_and_ranks_get_no_calibration(table, clean):
    def values(kind, threshold):
        percent = table.assign(score=(table["score"] * 100).round(4))
        found = monitor.evaluate(percent, "score", "label", threshold, score_kind=kind)
        return dict(zip(found["metric"], found["value"], strict=True))

    expected = {r["metric"]: r["value"] for r in clean if r["dimension"] == "overall"}
    expected["mean_score"] *= 100
    assert values("percent", 12.5) == pytest.approx(expected)
    ranks = values("rank", 12.5)
    assert ranks["roc_auc"] == pytest.approx(expected["roc_auc"])
    assert not {"brier", "observed_expected", "net_benefit", "ece"} & ranks.keys()


def test_a_frame_gives_the_commands_records_and_intersections(table, clean):
    found = monitor.evaluate(table, "score", "label", 0.125, by="site")
    assert found.astype(object).where(found.notna(), None).to_dict("records") == clean
    crossed = table.assign(ward=["A", None] * 120)
    groups = monitor.evaluate(crossed, "score", "label", 0.125, by=[["site", "ward"]])["group"]
    assert {"North*A", "NA*(missing)"} < set(groups)


def test_a_group_without_events_reads_not_enough_data(table, tmp_path):
    table = table.assign(label=table["label"].where(table["site"] != "NA", 0))
    table.to_csv(tmp_path / "s.csv")
    lines = evaluate(tmp_path / "s.csv", "--format", "table").out.splitlines()
    assert NOT_ENOUGH in next(line for line in lines if line.startswith("site NA"))
    accuracy = next(line for line in lines if line.startswith("Accuracy"))
    assert numbers(accuracy)[-1] == round(1 - table["label"].mean(), 3)
