"""Columns and rows that are not what the config takes them for."""

import pandas as pd

from monitor.config.model import Model
from monitor.errors import InputError
from monitor.ingest.rows import sites_of
from monitor.results.periods import Finding
from monitor.sources.columns import Layout, out_of_range, wrong_scale
from monitor.sources.opening import prediction_layout
from monitor.sources.table import MemoryTable, Table
from monitor.stats.sample import Bools

MANY_ROWS, MANY_SHARE = 10, 0.05
_FEWEST_SUBJECTS = 10
_NEARLY_ALL = 0.9


def odd_rows(*tables: Table) -> list[Finding]:
    """A file's rows that were taken for no data, or that its user may not have seen."""
    findings = []
    for table in {t.name: t for t in tables if isinstance(t, MemoryTable)}.values():
        findings += [Finding(f"{k} in {table.name}", n, True) for k, n in table.left_out.items()]
        findings.append(Finding(f"hidden row in {table.name}, which counts", table.hidden))
    return findings


def stray_scores(frame: pd.DataFrame, role: str, model: Model) -> Bools:
    """The few that are out of range. Many, at any site in any week, are a change of scale."""
    scores = frame[role].to_numpy()
    outside = out_of_range(scores, model.score_kind)
    if not outside.any():
        return outside
    weeks = frame["time"].to_numpy().astype("datetime64[W]")
    alike = pd.Series(outside, frame.index).groupby([sites_of(frame, model), weeks], dropna=False)
    is_many = (alike.transform("sum") >= MANY_ROWS) & (alike.transform("mean") > MANY_SHARE)
    rescaled = outside if outside.mean() > 0.5 else outside & is_many.to_numpy()
    if rescaled.any():
        day = frame["time"][rescaled].min().date()
        place = f"{rescaled.sum():,} predictions from {day} on"
        column = prediction_layout(model).columns[role].name
        raise wrong_scale(place, scores[rescaled][0], column, model.score_kind)
    return outside


def refuse_identifiers(frame: pd.DataFrame, layout: Layout) -> None:
    """A copy of the patient's id under another name would be published as a group's name."""
    person = next((role for role in ("subject", "episode") if role in frame), None)
    keys = {column.name for column in layout.columns.values() if column.kind == "key"}
    for role, column in layout.columns.items() if person else ():
        if column.kind != "group" or column.name in keys:  # the config refuses those itself
            continue
        # It has no more pairs of its own than values, and no fewer pairs than people.
        values, named = frame[role].nunique(), frame[role].notna().to_numpy()
        if values < _FEWEST_SUBJECTS or frame[person][named][: 20 * values].nunique() > 2 * values:
            continue
        pairs = frame[[person, role]].dropna().drop_duplicates()
        has_own = ~pairs.duplicated(role, keep=False) & ~pairs.duplicated(person, keep=False)
        if has_own.sum() >= max(_FEWEST_SUBJECTS, _NEARLY_ALL * len(pairs)):
            raise InputError(
                f'"{column.name}" has one value for each "{layout.columns[person or ""].name}". '
                "It identifies a person, so it cannot be a site, a subgroup or an input."
            )
