"""Where the search for pockets will look."""

from collections.abc import Iterator

from monitor.config.model import Model
from monitor.onboarding.checks import Check, ok
from monitor.text.words import counted

_TOPIC = "pockets"


def check_pockets(model: Model) -> Iterator[Check]:
    inputs = len(model.features.numeric) + len(model.features.categorical)
    groups = len({column for columns in model.dimensions.values() for column in columns})
    searched = [counted(n, noun) for n, noun in ((inputs, "input"), (groups, "group column")) if n]
    if inputs:
        yield ok(
            _TOPIC, f"Patients whom the model fails are searched for by {' and '.join(searched)}."
        )
    else:
        yield ok(
            _TOPIC,
            'No input is listed under "features", so a fault is seen only if it shows in a site, a '
            "subgroup or the whole. List the model's inputs to have them searched.",
        )
