"""FHIR's spellings of an id, and of the path to a coding."""

import re

# Relative, absolute, versioned or a URN: Patient/7, https://host/Patient/7/_history/2, urn:uuid:7.
_REFERENCE = re.compile(
    r"(?:urn:uuid:|(?:https?://.+/)?(?:Patient|Encounter)/)([^/]+)(?:/_history/[^/]+)?"
)
_SIGNS_OF_A_REFERENCE = ("Patient/", "Encounter/", "urn:uuid:")
_PLACE_OF_A_CODING = re.compile(r"(?<=\bcoding)\.\d+(?=\.|$)")


def may_hold_references(text: str) -> bool:
    return any(sign in text for sign in _SIGNS_OF_A_REFERENCE)


def referred_id(key: str) -> str:
    """The id that a reference to a patient or an encounter names. Any other key is unchanged."""
    match = _REFERENCE.fullmatch(key)
    return match[1] if match else key


def with_any_coding(path: str) -> str:
    """Codings come in no order, so `priority.coding.0.code` means `priority.coding.code`."""
    return _PLACE_OF_A_CODING.sub("", path)
