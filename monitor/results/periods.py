"""Results for one stretch of prediction time."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Literal, NamedTuple

from monitor.results.advice import Advice
from monitor.results.counts import WindowCounts
from monitor.results.patients import Patients
from monitor.results.slices import OVERALL, Nest, Slice
from monitor.stats.curves import Curves
from monitor.stats.intervals import Estimate
from monitor.stats.measure import Support
from monitor.stats.shares import CELLS, COUNTS, ESTIMATED_CELLS, SHARES

Status = Literal["open", "maturing", "mature"]
Kind = Literal["window", "trailing", "reference", "year", "review", "table"]
Basis = Literal["observed", "early_estimate", "label_free"]


class Window(NamedTuple):
    start: date
    end: date  # exclusive

    def covers(self, other: "Window") -> bool:
        return self.start <= other.start and other.end <= self.end

    def overlaps(self, other: "Window") -> bool:
        return self.start < other.end and other.start < self.end


class Finding(NamedTuple):
    """Rows with one kind of fault."""

    reason: str
    rows: int
    dropped: bool = False  # left out of every figure, not just of the outcome figures


class SiteFinding(NamedTuple):
    """A finding's rows at one site."""

    site: str | None  # None for a model that has no sites
    reason: str
    rows: int
    blinds: bool  # those patients, or their outcomes, are in no figure


class VersionDay(NamedTuple):
    site: str | None
    day: date
    version: str
    rows: int


def merge_findings(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    rows: Counter[tuple[str, bool]] = Counter()
    for finding in findings:
        rows[finding.reason, finding.dropped] += finding.rows
    return tuple(Finding(reason, n, dropped) for (reason, dropped), n in sorted(rows.items()) if n)


@dataclass(frozen=True)
class SliceResult:
    predictions: int
    # These three are None until the period is mature, and while the slice's outcomes are held. They
    # count the labels that there are, whatever their weights.
    labelled: int | None
    positives: int | None
    support: Support | None
    metrics: Mapping[str, Estimate]
    curves: Curves | None = None
    patients: Patients | None = None  # None once it is published

    @property
    def counts(self) -> dict[str, int]:
        """Those that it has, of its rows, its flags and its confusion matrix."""
        known = ((name, self.metrics[name].value) for name in COUNTS if name in self.metrics)
        return {name: round(value) for name, value in known if value is not None}

    @property
    def is_weighted(self) -> bool:
        """Some labels never came, and those that did stand for them."""
        methods = (figure.method or "" for figure in self.metrics.values())
        return ESTIMATED_CELLS[0] in self.metrics or any(m.startswith("weighted") for m in methods)

    @property
    def estimated(self) -> dict[str, float]:
        """As `counts`, with each label at its weight. Rates are of these."""
        found = (self.metrics.get(name, Estimate(None)).value for name in ESTIMATED_CELLS)
        cells = {name: n for name, n in zip(CELLS, found, strict=True) if n is not None}
        return {**self.counts, **cells}

    def rows_of(self, share: str) -> int:
        """The rows that recall, precision or the flag rate is among, or their forms under care."""

        def value(name: str) -> float:
            return self.metrics.get(name, Estimate(None)).value or 0

        if share == "recall_without_care":
            labelled = self.rows_of("prevalence") if self.is_weighted else self.labelled
            return round(value("prevalence_without_care") * (labelled or 0))
        if share == "untreated_prevalence":
            return round(self.rows_of("precision") * (1 - value("intervention_rate")))
        if share == "recall" and not self.is_weighted:
            return self.positives or 0
        return round(sum(self.estimated.get(name, 0) for name in SHARES[share][1]))


@dataclass(frozen=True)
class Period:
    """A calendar window, or mature windows pooled. `end` is exclusive."""

    kind: Kind
    start: date
    end: date
    status: Status
    threshold: float | None  # on the period's last day; None unless it is true of every site
    slices: Mapping[Slice, SliceResult]  # overall first; empty if no row could be used
    withheld: frozenset[Slice] = frozenset()  # too small to show
    findings: tuple[Finding, ...] = ()
    counts: WindowCounts | None = field(default=None, compare=False)
    fingerprint: str = ""
    advice: Advice | None = None  # only the trailing pool has any
    site_findings: tuple[SiteFinding, ...] = ()
    held_sites: tuple[str, ...] = ()  # their labels are incomplete, so their outcomes are left out
    site_thresholds: tuple[tuple[str, float | None], ...] = ()  # if they differ
    versions: tuple[VersionDay, ...] = ()
    funnel: tuple[tuple[str, int], ...] = ()  # what became of its stays, if they are the labels
    nests: tuple[Nest, ...] = ()
    # Where stays have many: the scores made in it, whichever window their stay belongs to.
    site_scores: tuple[tuple[str | None, int], ...] = ()
    blurred: frozenset[Slice] = frozenset()  # published with a few patients added or taken away
    unnamed: frozenset[Slice] = frozenset()  # withheld, and their names may identify people

    @property
    def span(self) -> Window:
        return Window(self.start, self.end)

    @property
    def predictions(self) -> int:
        return self.slices[OVERALL].predictions if OVERALL in self.slices else 0

    @property
    def watched_slices(self) -> list[Slice]:
        """Those that have counts. Tiers and versions follow them, and are only shown."""
        return list(self.slices)[: len(self.counts.rows) if self.counts else None]

    def position(self, key: Slice) -> int:
        """Where a slice lies along the first axis of the counts."""
        return list(self.slices).index(key)


def has_care(result: SliceResult) -> bool:
    """Whether any of its flags is known to have been acted on."""
    return bool(result.metrics.get("intervention_rate", Estimate(None)).value)
