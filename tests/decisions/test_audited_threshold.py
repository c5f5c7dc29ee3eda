"""A threshold that is chosen on an audit, in which few of the missed events have a label."""

import numpy as np
import pandas as pd
import pytest

import monitor


def choose(beta=2, missed_later=2):
    """In each half, 60 of 100 flags are events, and 40 of 800 other rows were reviewed."""
    halves = []
    for day, missed in (("2025-01-06", 10), ("2025-01-13", missed_later)):
        label = np.r_[np.arange(100) < 60, np.arange(40) < missed, np.full(760, np.nan)]
        score = np.r_[np.linspace(0.9, 0.5, 100), np.linspace(0.4, 0.01, 800)]
        halves.append(pd.DataFrame({"score": score, "label": label, "time": pd.Timestamp(day)}))
    rows = monitor.from_frame(pd.concat(halves), "score", "label", 0.5, time="time")
    return monitor.choose_threshold(rows, recall=0.8, beta=beta)


def bounds(found, metric):
    row = found[(found["choice"] == "current") & (found["metric"] == metric)].iloc[0]
    return row["ci_low"], row["ci_high"]


def test_an_f_score_has_the_interval_of_what_it_comes_to():
    found = choose(beta=1)
    assert bounds(found, "f_beta") == pytest.approx(bounds(found, "f1"))
    found = choose(beta=1000)
    assert bounds(found, "f_beta") == pytest.approx(bounds(found, "recall"), abs=1e-4)


def test_it_says_when_the_later_rows_are_unlike_the_whole():
    said = "The current recall is 0.33 in all the rows, but 0.60 in the later ones"
    assert any(note.startswith(said) for note in choose().attrs["notes"])
    assert not any("current recall" in note for note in choose(missed_later=10).attrs["notes"])
