"""No row of a CSV file vanishes, and none appears."""

import csv
import io

import pandas as pd
import pytest

import monitor
from monitor.errors import InputError
from tests.support.files import left_out, read, values
from tests.support.project import riskwatch

COLUMNS = {"id": "key", "risk": "probability", "y": "word"}
IDS = [f"S{n}" for n in range(12)]


def rows(notes=(), note_at=3):
    table = [["id", "risk", "y"], *([key, f"0.{n % 4 + 1}", n % 2] for n, key in enumerate(IDS))]
    for n, row in enumerate(table, -1):
        row.insert(note_at, "note" if n < 0 else dict(notes).get(n, "ok"))
    return table


def unquoted(table):
    return "".join(",".join(map(str, row)) + "\n" for row in table)


def quoted(table):
    text = io.StringIO()
    csv.writer(text).writerows(table)
    return text.getvalue()


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "p.csv").write_bytes(text.encode())
        return tmp_path / "p.csv"

    return save


@pytest.mark.parametrize("note_at", [0, 1, 3])
@pytest.mark.parametrize("last", [3, 9])
@pytest.mark.parametrize(
    ("opens", "closes", "quotes"),
    [('"lives alone', 'wound 2"', "none"), (r'"wound 2\""', r'"wound 3\""', "backslash")],
)
def test_quotes_that_would_swallow_rows_need_the_option(
    saved, note_at, last, opens, closes, quotes
):
    path = saved(unquoted(rows({2: opens, last: closes}, note_at)))
    with pytest.raises(InputError, match=rf"line 4 opens .* to line {last + 2}.*quotes option"):
        read(path, COLUMNS)
    assert read(path, COLUMNS, quotes=quotes).frame["id"].tolist() == IDS


def test_a_quote_that_is_never_closed_names_its_line_and_the_flag_settles_it(saved):
    path = saved("Title\n" + unquoted(rows({4: '"lives alone'})))
    arguments = "evaluate", path, "--score", "risk", "--label", "y", "--threshold", "0.3"
    assert "line 7 has a quotation mark that is never closed" in riskwatch(*arguments).err
    found = riskwatch(*arguments, "--quotes", "none", "--format", "json").json()
    assert next(r["value"] for r in found if r["metric"] == "predictions") == 12


@pytest.mark.parametrize("note_at", [0, 1, 3])
def test_a_note_of_several_lines_is_one_cell_and_later_lines_keep_their_numbers(saved, note_at):
    note = 'BP 120, HR 80, T 37, said "fine"\nBP 110, HR 70, T 38, walking\n\nhome'
    table = rows({1: note}, note_at)
    assert read(saved(quoted(table)), COLUMNS).frame["id"].tolist() == IDS
    with pytest.raises(InputError, match="line 17: score 7 "):
        read(saved(quoted(table) + unquoted([rows((), note_at)[1]]).replace("0.1", "7")), COLUMNS)


def test_a_cell_that_really_holds_rows_is_read_when_the_option_says_so(saved):
    path = saved(quoted(rows({1: "copied:\nS1,0.2,1,ok"})))
    with pytest.raises(InputError, match='"doubled"'):
        read(path, COLUMNS)
    assert read(path, COLUMNS, quotes="doubled").frame["id"].tolist() == IDS


def test_a_name_may_be_wrapped_onto_a_second_line(saved):
    assert values(saved('id,"Risk\nscore",y\n1,0.2,1\n'), "risk score", "probability") == [0.2]


@pytest.mark.parametrize(
    "total",
    [
        "Total,3.0,6,",
        "TOTAL:,0.25,6,",
        "Grand Total,0.25,6,12",
        "Total (n=12),,6,",
        "Gesamt,3.0,6,",
        ",0.25,6,Average",
        ",3.0,6,",
        "Yhteensä,3.0,6,",
    ],
)
def test_a_total_is_left_out_and_counted(saved, total):
    table = read(saved(f"{unquoted(rows())}\n{total}\n"), COLUMNS)
    assert (table.frame["id"].tolist(), left_out(table)) == (IDS, {"total row": 1})


def test_subtotals_and_a_total_above_the_rows_are_left_out(saved):
    lines = unquoted(rows()).splitlines()
    lines[2:2] = ["North Total,0.1,0,"]
    lines[1:1] = ["Total,3.0,6,"]
    table = read(saved("\n".join([*lines, "South Total,0.9,6,"])), COLUMNS)
    assert (table.frame["id"].tolist(), left_out(table)) == (IDS, {"total row": 3})


@pytest.mark.parametrize(
    "kinds", [("Total", "Partial") * 2 + ("Total",), ("Partial", "Total knee"), ("Hip", "")]
)
def test_a_patient_is_not_taken_for_a_total(saved, kinds):
    text = "kind,risk,y\n" + "Hip,0.5,1\n" * 20 + "".join(f"{kind},0.2,0\n" for kind in kinds)
    table = read(saved(text), {"risk": "probability"})
    assert (table.count(), left_out(table)) == (20 + len(kinds), {})


def test_a_last_row_with_no_label_yet_is_a_patients(saved):
    text = "tier,risk,y\n" + "Above average,0.5,1\n" * 20 + "Above average,0.5,\n"
    assert read(saved(text), {"risk": "probability"}).count() == 21


def test_a_frame_loses_its_total_too(saved):
    frame = pd.read_csv(saved(unquoted(rows()) + "Total,0.25,6,\n"))
    found = monitor.evaluate(frame, "risk", "y", 0.3, metrics="predictions")
    assert found["value"].tolist() == [12]
    assert found.attrs["findings"] == {"total row in The frame": 1}


def test_files_joined_end_to_end_lose_the_second_header(saved):
    table = read(saved(("\ufeff" + unquoted(rows())) * 2), COLUMNS)
    assert (table.frame["id"].tolist(), left_out(table)) == (IDS * 2, {"repeat of the header": 1})


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["7.0", "NULL", "8.0"], ["7", None, "8"]),
        (["99999", "1e+05", "1.2e+07"], ["99999", "100000", "12000000"]),
        (["7.0", "7.1", "1e5"], ["7.0", "7.1", "1e5"]),
        ([str(2**64 + 1), str(2**64 + 2)], [str(2**64 + 1), str(2**64 + 2)]),
    ],
)
def test_ids_are_the_same_after_passing_through_floats(saved, written, meant):
    assert values(saved("\n".join(["id", *written])), "id", "key") == meant


@pytest.mark.parametrize("rounded", ["1.23457E+11", "9.223372036854776e+18"])
def test_an_id_that_has_lost_digits_is_refused_and_not_repeated(saved, rounded):
    with pytest.raises(InputError, match='line 3: in column "id", a long id') as refusal:
        values(saved(f"id\n7\n{rounded}\n"), "id", "key")
    assert rounded not in str(refusal.value)


@pytest.mark.parametrize(
    ("start", "says"),
    [
        (b"PK\x03\x04", "zip archive or a workbook"),
        (b"\x1f\x8b\x08", "gzip"),
        (b"\xd0\xcf\x11\xe0", "password"),
        ("id,risk\n1,0.2\n".encode("utf-16-le"), "encoding option"),
    ],
)
def test_a_file_of_another_kind_is_named(tmp_path, start, says):
    (tmp_path / "p.csv").write_bytes(start)
    with pytest.raises(InputError, match=says):
        read(tmp_path / "p.csv", COLUMNS)


@pytest.mark.parametrize("padding", ["\0", "\0" * 12, "\x1a", "\x7f", "\x01\x1f"])
def test_control_characters_do_not_split_a_group(tmp_path, padding):
    rows = [f"{n},North{padding * (n % 2 == 0)}\n" for n in range(60)]
    (tmp_path / "p.csv").write_text("".join(["id,site\n", *rows]))
    assert list(read(tmp_path / "p.csv", {"site": "group"}).frame["site"]) == ["North"] * 60
