"""Grafana's JSON for the few kinds of panel that the dashboards use."""

from typing import Any

Json = dict[str, Any]

PROMETHEUS = {"type": "prometheus", "uid": "riskwatch-prometheus"}
HISTORY = {"type": "grafana-postgresql-datasource", "uid": "riskwatch-history"}
TITLES = {
    "overview": "Overview",
    "slices": "Sites and subgroups",
    "drift": "Drift and operations",
    "stays": "Stays scored again and again",
    "health": "Service health",
}
_GRID = 24


def now(expression: str, legend: str = "") -> Json:
    query = {"expr": expression, "legendFormat": legend, "instant": True, "range": False}
    return {"datasource": PROMETHEUS, **query}


def over_time(expression: str, legend: str) -> Json:
    return {**now(expression, legend), "instant": False, "range": True}


def sql(query: str, shape: str = "time_series") -> Json:
    text = " ".join(query.split())
    editor = {"rawQuery": True, "editorMode": "code"}
    return {"datasource": HISTORY, "rawSql": text, "format": shape, **editor}


def _panel(
    kind: str, title: str, about: str, targets: list[Json], height: int, **field: Any
) -> Json:
    return {
        "type": kind,
        "title": title,
        "description": about,
        "datasource": targets[0]["datasource"],
        "targets": [{"refId": chr(ord("A") + n), **target} for n, target in enumerate(targets)],
        "fieldConfig": {"defaults": field, "overrides": []},
        "options": {},
        "gridPos": {"h": height},
    }


def _colours(base: str, steps: dict[float, str] | None) -> Json:
    """A panel with no data takes `base`, so that must never be a colour that says all is well."""
    levels = [(None, base), *(steps or {}).items()]
    return {"mode": "absolute", "steps": [{"value": at, "color": colour} for at, colour in levels]}


def stat(
    title: str,
    about: str,
    *targets: Json,
    unit: str = "none",
    base: str = "text",
    steps: dict[float, str] | None = None,
    empty: str = "No data",
) -> Json:
    field = {"unit": unit, "noValue": empty, "thresholds": _colours(base, steps)}
    panel = _panel("stat", title, about, list(targets), 4, **field)
    return panel | {"options": {"graphMode": "none", "reduceOptions": {"calcs": ["lastNotNull"]}}}


def named(title: str, about: str, target: Json, colours: dict[str, str]) -> Json:
    """Shows the name of each series, in the colour of the first pattern that matches it."""
    panel = stat(title, about, target, empty="Unknown")
    panel["options"] |= {"textMode": "name", "orientation": "horizontal", "text": {"valueSize": 18}}
    panel["fieldConfig"]["overrides"] = [
        {
            "matcher": {"id": "byRegexp", "options": pattern},
            "properties": [{"id": "color", "value": {"mode": "fixed", "fixedColor": colour}}],
        }
        for pattern, colour in reversed(colours.items())
    ]
    return panel


def bars(
    title: str,
    about: str,
    target: Json,
    unit: str = "percentunit",
    steps: dict[float, str] | None = None,
    top: float | None = 1,
) -> Json:
    colours = _colours("text", {0: "blue", **(steps or {})})
    field = {"unit": unit, "min": 0, "max": top, "thresholds": colours}
    panel = _panel("bargauge", title, about, [target], 9, **field)
    shape = {"orientation": "horizontal", "displayMode": "basic"}
    return panel | {"options": {**shape, "reduceOptions": {"calcs": ["lastNotNull"]}}}


def lines(title: str, about: str, *targets: Json, unit: str = "percentunit") -> Json:
    style = {"lineWidth": 2, "showPoints": "never"}
    panel = _panel("timeseries", title, about, list(targets), 9, unit=unit, custom=style)
    return panel | {"options": {"tooltip": {"mode": "multi"}}}


def with_band(panel: Json) -> Json:
    """Styles the series called Observed, Low, High, Early estimate and Floor."""
    blue, red = ({"mode": "fixed", "fixedColor": name} for name in ("blue", "red"))
    dashed = {"custom.lineStyle": {"fill": "dash", "dash": [8, 6]}}
    unlisted = {"legend": True, "tooltip": False, "viz": False}
    edge = {"color": blue, "custom.lineWidth": 0, "custom.hideFrom": unlisted}
    styles = {
        "Observed": {"color": blue},
        "Low": edge,
        "High": {**edge, "custom.fillBelowTo": "Low", "custom.fillOpacity": 15},
        "Early estimate": {"color": blue, "custom.showPoints": "always", **dashed},
        "Floor": {"color": red, "custom.lineWidth": 1, **dashed},
    }
    panel["fieldConfig"]["overrides"] = [
        {
            "matcher": {"id": "byName", "options": name},
            "properties": [{"id": key, "value": value} for key, value in style.items()],
        }
        for name, style in styles.items()
    ]
    return panel


def table(title: str, about: str, query: str, empty: str = "None") -> Json:
    cells = {"cellOptions": {"type": "auto", "wrapText": True}}
    return _panel("table", title, about, [sql(query, "table")], 9, noValue=empty, custom=cells)


def _series_table(title: str, about: str, expression: str, steps: list[Json], height: int) -> Json:
    target = now(expression) | {"format": "table"}
    cells = {"cellOptions": {"type": "auto", "wrapText": True}}
    panel = _panel("table", title, about, [target], height, noValue="–", custom=cells)
    return panel | {"transformations": steps}


def label_table(title: str, about: str, expression: str, columns: dict[str, str]) -> Json:
    """One row for each series. `columns` gives the heading of each label that is shown."""
    options = {
        "excludeByName": {"Time": True, "Value": True},
        "indexByName": {label: position for position, label in enumerate(columns)},
        "renameByName": columns,
    }
    return _series_table(title, about, expression, [{"id": "organize", "options": options}], 7)


def grid(
    title: str, about: str, expression: str, names: dict[int, tuple[str, str]] | None = None
) -> Json:
    """Groups down and metrics across. `names` gives the text and colour that stand for a value."""
    # A gap must stay null: as 0, it would read as one of the values.
    axes = {"rowField": "group", "columnField": "metric", "valueField": "Value"}
    steps = [{"id": "groupingToMatrix", "options": axes | {"emptyValue": "null"}}]
    panel = _series_table(title, about, expression, steps, 9)
    if names:
        shown = {str(n): {"text": text, "color": colour} for n, (text, colour) in names.items()}
        panel["fieldConfig"]["overrides"] = [
            {
                "matcher": {"id": "byType", "options": "number"},
                "properties": [
                    {"id": "mappings", "value": [{"type": "value", "options": shown}]},
                    {"id": "thresholds", "value": _colours("text", None)},
                    {"id": "custom.cellOptions", "value": {"type": "color-text"}},
                ],
            }
        ]
    return panel


def variable(name: str, query: str) -> Json:
    text = " ".join(query.split())
    return {
        "type": "query",
        "name": name,
        "label": name.capitalize(),
        "datasource": HISTORY,
        "query": text,
        "definition": text,
        "refresh": 1,
        "sort": 0,
    }


def _link(name: str) -> Json:
    """Only the model is carried over. A slice chosen for one dashboard would mislead on another."""
    url = f"/d/riskwatch-{name}?${{model:queryparam}}"
    return {"type": "link", "title": TITLES[name], "url": url, "includeVars": False}


def dashboard(name: str, since: str, variables: list[Json], rows: list[list[Json]]) -> Json:
    """The panels of a row share its width."""
    panels: list[Json] = []
    top = 0
    for row in rows:
        width, height = _GRID // len(row), max(panel["gridPos"]["h"] for panel in row)
        for column, panel in enumerate(row):
            place = {"x": column * width, "y": top, "w": width, "h": height}
            panels.append({"id": len(panels) + 1, **panel, "gridPos": place})
        top += height
    return {
        "uid": f"riskwatch-{name}",
        "title": TITLES[name],
        "tags": ["riskwatch"],
        "schemaVersion": 39,
        "timezone": "utc",  # a window's date is drawn at midnight UTC
        "time": {"from": f"now-{since}", "to": "now"},
        "refresh": "5m",
        "graphTooltip": 1,
        "links": [_link(other) for other in TITLES if other != name],
        "templating": {"list": variables},
        "panels": panels,
    }
