"""The manual's reference pages, made from the declarations that the product itself reads."""

from tools.reference import declarations, interfaces, settings

_MADE = "<!-- Made by `make docs` from the code's own declarations. Edit those, and not this. -->"


def pages() -> dict[str, str]:
    """The text of each, by its name in docs/reference."""
    makers = {
        "configuration": settings.configuration,
        "commands": interfaces.commands,
        "python": interfaces.python,
        "http-api": interfaces.http_api,
        "records": declarations.records,
        "metrics": declarations.metrics,
        "rules": declarations.rules,
        "gauges": declarations.gauges,
    }
    return {f"{name}.md": "\n\n".join([*make(), _MADE]) + "\n" for name, make in makers.items()}
