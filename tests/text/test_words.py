from datetime import date

import pytest

from monitor.text import words


@pytest.mark.parametrize(
    ("start", "end", "text"),
    [
        (date(2025, 1, 6), date(2025, 1, 7), "6 Jan 2025"),
        (date(2025, 2, 1), date(2025, 3, 1), "1 to 28 Feb 2025"),
        (date(2025, 1, 6), date(2025, 2, 3), "6 Jan to 2 Feb 2025"),
        (date(2025, 12, 29), date(2026, 1, 5), "29 Dec 2025 to 4 Jan 2026"),
    ],
)
def test_dates_end_on_the_last_day_that_is_included(start, end, text):
    assert words.dates(start, end) == text


def test_a_floor_is_quoted_as_it_was_set():
    assert [words.floor_text(floor) for floor in (0.7, 0.725)] == ["0.70", "0.725"]
