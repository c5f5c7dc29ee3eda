import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.results.conditions import Condition, conditions_text, parse_conditions
from monitor.results.slices import Slice

NAMES = st.text(st.sampled_from('ab &<>="\\é*'), max_size=6) | st.just("x is missing")
NUMBERS = st.integers(-(10**9), 10**9).map(lambda n: n / 1000)
CONDITIONS = (
    st.builds(Condition, NAMES, st.sampled_from(["<=", ">", "<", ">="]), NUMBERS)
    | st.builds(Condition, NAMES, st.just("=="), NAMES)
    | st.builds(Condition, NAMES, st.just("missing"), st.none())
)


@given(st.lists(CONDITIONS, min_size=1, max_size=2))
def test_any_names_survive_being_written_and_read(conditions):
    assert list(parse_conditions(conditions_text(conditions))) == conditions


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        (
            "num_medications > 20&time_in_hospital<=4",
            "with over 20 medications and time in hospital of 4 or less",
        ),
        ("prior_admissions>1", "with over 1 prior admission"),
        ("prior_admissions<=0 & visit_count>=3", "with no prior admissions and 3 or more visits"),
        ("diabetes>0 & status<2", "with diabetes over 0 and status under 2"),
        ("source=Nursing home & site=North", "at North with source Nursing home"),
        ("lactate is missing", "with no value for lactate"),
    ],
)
def test_a_pocket_in_words(typed, words):
    assert Slice.pocket(parse_conditions(typed)).in_words() == f"patients {words}"


@pytest.mark.parametrize("typed", ["", "age", "age>", "age>old", "age>5 &", ">5", "age>1,5"])
def test_what_is_no_condition_is_refused(typed):
    with pytest.raises(ValueError, match=r"not a condition|followed by a number"):
        parse_conditions(typed)
