"""A small trend as a picture, for mail programs, which do not show SVG."""

import io
from threading import Lock

import numpy as np
from matplotlib.figure import Figure

from monitor.reports.trends import Trend

_BLUE, _GREY = "#1f5fae", "#5b6573"
_drawing = Lock()  # matplotlib's figures share state


def trend_png(trend: Trend, width: int = 160, height: int = 48) -> bytes:
    """To be shown at `width` by `height`. It has twice the pixels, for sharp screens.

    Estimates are hollow dots on a dashed line, and the target is dotted. It holds no text.
    """
    with _drawing:
        figure = Figure((width / 100, height / 100), dpi=200)
        axes = figure.add_axes((0, 0, 1, 1))
        axes.set_axis_off()
        axes.margins(0.03, 0.12)
        if trend.target is not None and trend.known:
            axes.axhline(trend.target, color=_GREY, linewidth=0.7, linestyle=":")
        for observed in (True, False):
            for run in trend.runs(observed):
                x = [point.middle for point in run]
                estimates = [(p.estimate.value, p.estimate.ci_low, p.estimate.ci_high) for p in run]
                y, low, high = np.array(estimates, float).T
                if observed:
                    axes.fill_between(x, low, high, color=_BLUE, alpha=0.15, linewidth=0)
                    axes.plot(x, y, "-o", color=_BLUE, linewidth=1.2, markersize=2, markevery=[-1])
                else:
                    axes.vlines(x, low, high, color=_BLUE, alpha=0.4, linewidth=0.7)
                    axes.plot(x, y, "--o", color=_BLUE, linewidth=0.7, markersize=2.5, mfc="white")
        picture = io.BytesIO()
        figure.savefig(picture, format="png", metadata={"Software": None})
    return picture.getvalue()
