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
ROW = STAY | {"prediction"}
SCORE = word_set("score risk prob proba probability pred prediction predicted p")
PERCENT = word_set("pct percent percentage perc")
FLAG = word_set("flag flagged alert alerted")
OUTCOME = word_set(
    "label outcome target readmitted readmission readmit event onset sepsis actual true y died"
)
SITE = word_set("site hospital facility campus location clinic centre center")
PERSONAL = word_set("name surname address phone email zip postcode ssn dob birth note notes text")
NOT_THE_CHAMPION = word_set("challenger shadow candidate baseline old previous")

_OF_ANY_MODEL = word_set(
    "scores predictions preds flags alerts result results output outputs model ai ml is was of "
    "data export table fact final value class yes positive pos csv tsv txt parquet xlsx json gz"
)
_OF_AN_ID = KEY | word_set("number num ref reference identifier code hash hashed deid")
# Names that are often written with no space, as in PATID, ENCOUNTERCLASS and dischtime.
_RUN_TOGETHER = re.compile(
    r"\b(patient|pat|subject|person|member|encounter|visit|stay|admit|admission|disch|discharge)"
    r"(id|key|class|type|time|date)\b"
)
_SPAN = re.compile(
    r"\b([1-9]\d{0,2}) (h|hrs?|hours?|d|days?|w|wks?|weeks?|mos?|months?|y|yrs?|years?)\b"
)
_DAYS_IN = {"d": 1, "w": 7, "m": 365 / 12, "y": 365}


def words_in(name: str) -> frozenset[str]:
    """PatientID, PATIENTID and patient_id all give "patient" and "id". p0 gives "p" and "0"."""
    return frozenset(_in_order(name))


def _in_order(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).casefold()
    return re.findall(r"[^\W\d]+|\d+", _RUN_TOGETHER.sub(r"\1 \2", spaced))


def topic_of(name: str) -> list[str]:
    """The words that say what is predicted: "fall" in fall_risk_30d, and none in risk_score."""
    plain = SCORE | PERCENT | FLAG | _OF_ANY_MODEL
    words = _in_order(_SPAN.sub(" ", " ".join(_in_order(name))))
    return [word for word in words if word.isalpha() and len(word) > 1 and word not in plain]


def span_in(name: str) -> str | None:
    """As a config writes it: "365d" for mort_1y, and "48h" for AKI48hr."""
    if not (found := _SPAN.search(" ".join(_in_order(name)))):
        return None
    count, unit = int(found[1]), found[2][0]
    return f"{count}h" if unit == "h" else f"{round(count * _DAYS_IN[unit])}d"


def names_a_patient(words: frozenset[str]) -> bool:
    """patient_id and pt do. patient_age, patient_type_id and pat_enc_csn_id do not."""
    is_an_id = words & KEY or words <= PERSON | _OF_AN_ID
    return bool(words & PERSON and is_an_id and not words & (STAY | KIND))
