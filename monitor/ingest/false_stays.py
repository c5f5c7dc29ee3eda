"""An `episode` column that names a ward or a kind of admission, and not a stay.

Each of its values would be one vast stay, which every batch of windows would read whole.
"""

from datetime import timedelta

import pandas as pd

from monitor.errors import InputError
from monitor.sources.columns import Layout
from monitor.sources.table import Table

# A pilot may have only a handful of stays so far. They are believed unless they are also unlike
# stays, by having very many scores each or by going on for months.
_HANDFUL = 20
_MOST_SCORES_A_STAY = 1000
_LONGEST_USUAL_STAY = timedelta(days=60)
_SAMPLED_ROWS = 20_000


def refuse_handful_of_stays(table: Table, layout: Layout) -> None:
    if "episode" not in layout.columns:
        return
    stays = table.count_distinct("episode")
    if not 0 < stays <= _HANDFUL:
        return
    rows = table.count()
    if rows > _MOST_SCORES_A_STAY * stays or _go_on_for_months(pd.concat(table.chunks())):
        raise _not_a_stay(layout, f"has only {stays} different values in {rows:,} rows")


def _go_on_for_months(frame: pd.DataFrame) -> bool:
    times = frame.groupby("episode")["time"]
    return bool((times.max() - times.min()).median() > _LONGEST_USUAL_STAY)


def refuse_shared_stays(frame: pd.DataFrame, layout: Layout) -> None:
    if "episode" in frame and "subject" in frame:
        pairs = frame[["episode", "subject"]].head(_SAMPLED_ROWS).dropna().drop_duplicates()
        if len(pairs) > _HANDFUL and are_shared(pairs["episode"]):
            subject = layout.columns["subject"].name
            raise _not_a_stay(layout, f'gives one value to several patients in "{subject}"')


def are_shared(stay_of_each_patient: "pd.Series[str]") -> bool:
    """Whether most stays have several patients. A few may, where two records were merged."""
    return bool(stay_of_each_patient.value_counts().median() > 1)


def _not_a_stay(layout: Layout, why: str) -> InputError:
    return InputError(
        f'Column "{layout.columns["episode"].name}" {why}, so it does not name a stay. Give the '
        'column that has one value for each stay as "episode". If each stay is scored once, give '
        "none."
    )
