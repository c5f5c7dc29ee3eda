"""What the words of a column's name say that it holds."""

import re


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


KEY = word_set("id key csn mrn nbr uuid guid no")
STAY = word_set("encounter enc stay visit admission hadm case episode csn")
PERSON = word_set("patient pat pt pid mrn empi subject person member bene beneficiary")
# A column such as admission_type_id says which kind a thing is, and not which one.
KIND = word_set("type class kind category source status disposition disp reason concept")
DEATH = word_set("died death dead deceased expire expired mortality")

_OF_AN_ID = KEY | word_set("number num ref reference identifier code hash hashed deid")
# Names that are often written with no space, as in PATID, ENCOUNTERCLASS and dischtime.
_RUN_TOGETHER = re.compile(
    r"\b(patient|pat|subject|person|member|encounter|visit|stay|admit|admission|disch|discharge)"
    r"(id|key|class|type|time|date)\b"
)


def words_in(name: str) -> frozenset[str]:
    """PatientID, PATIENTID and patient_id all give "patient" and "id". p0 gives "p" and "0"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).casefold()
    return frozenset(re.findall(r"[^\W\d]+|\d+", _RUN_TOGETHER.sub(r"\1 \2", spaced)))


def names_a_patient(words: frozenset[str]) -> bool:
    """patient_id and pt do. patient_age, patient_type_id and pat_enc_csn_id do not."""
    is_an_id = words & KEY or words <= PERSON | _OF_AN_ID
    return bool(words & PERSON and is_an_id and not words & (STAY | KIND))
