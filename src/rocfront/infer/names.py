"""What a column's name suggests about it. These are heuristics, for English names."""

import re

_PERSON = (
    "patient|pat|pt|subject|subj|participant|respondent|person|individual|customer|cust|client|user|member|account|acct|"
    "employee|student|borrower|applicant|claimant|policyholder|cardholder|subscriber|donor|driver|player|speaker|"
    "visitor|household|worker"
)
_WITH_A_NUMBER = "card|policy|family|animal"
_NUMBER = "number|num|no|nr|nbr|key|code|ref|name|hash"
_CERTAIN = re.compile(
    f"(^| )({_PERSON}|{_WITH_A_NUMBER}) ?(id|uuid|guid)$|^id ({_PERSON})$|^(mrn|ssn|iban|u?subjid|ptid)$"
)
_LIKELY = re.compile(
    f"^({_PERSON}|[psu]?id|(full |last |sur)?name)$|(^| )({_PERSON}|{_WITH_A_NUMBER}) ?({_NUMBER})$"
    "|(^| )((loan|device) ?id|e ?mail( address)?)$"
)
_THINGS = (
    "merchant|vendor|seller|supplier|store|shop|branch|product|item|sku|brand|model|category|type|diagnosis|icd|"
    "zip|post(al|code)?|city|town|county|district|region|state|country|place|location|site|station|hospital|clinic"
)
_THING = re.compile(rf"\b({_THINGS})")
_CODE = re.compile(
    rf"(^({_THINGS}|diag|dx|mcc)|(^| )({_THINGS}) ?(id|{_NUMBER})|(^| )(id|code|zip|postcode|zipcode)) ?\d*$"
)
_SERIAL = re.compile(rf"(^| )({_NUMBER}|reference|serial|account|acct|card|ssn|(tele)?phone|mobile|tel|zip|barcode)$")
_AMOUNT = re.compile(
    r"\b(amount|amt|price|cost|revenue|sales|turnover|income|salary|profit|balance|assets?|debt|cap|budget|value|total|"
    r"spend|volume|bytes|size|gdp|population|usd|eur)\b"
)
_ID = re.compile(
    r"(^|[\W_])(?i:id|uuid|guid)(\W*\d*$|[\W_])|[a-z](ID|Id)$"
    r"|^(?i:customer|client|patient|user|row|case|account|sample)(?i:id)$"
)
_INDEX = re.compile(
    r"(?i)^(unnamed: ?\d+|__index_level_\d+__|index|idx|row"
    r"|(row|record|serial|case).?(names?|num(ber)?|no|nr)|no\.?|nr\.?|#)$"
)
_DATE = re.compile(r"((^|[\W_])(?i:date|datetime|timestamp)|[a-z](Date|Timestamp))(?![a-z])")
_EVENT = re.compile(
    "^(opened|closed|created|updated|modified|ordered|shipped|delivered|joined|hired|started|ended|issued|registered|"
    "admitted|discharged|submitted|approved|when|day)$|(ed|paid|due|sent|born) (on|at)$| (since|dt)$"
)


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def may_name_clusters(name: str) -> bool:
    """Whether a column is named for a person or an account."""
    return bool(_CERTAIN.search(_words(name)) or _LIKELY.search(_words(name)))


def names_things(name: str) -> bool:
    """Whether a column is named for merchants, products or places. New rows have the same ones, so they are levels."""
    return _THING.search(_words(name)) is not None


def surely_names_clusters(name: str) -> bool:
    """Whether a column is named as the id of a person or an account."""
    return _CERTAIN.search(_words(name)) is not None


def names_codes(name: str) -> bool:
    """Whether a column is named as numbers that stand for levels are: postcode or store_id, but not store_sales."""
    return _CODE.search(_words(name)) is not None


def names_an_id(name: str) -> bool:
    """Whether a name has id, uuid or guid in it."""
    return _ID.search(name) is not None


def names_an_index(name: str) -> bool:
    """Whether a column is named as row numbers are."""
    return _INDEX.search(name) is not None


def names_a_serial(name: str) -> bool:
    """Whether a column is named as the numbers of accounts, orders or telephones are."""
    return _SERIAL.search(_words(name)) is not None


def names_an_amount(name: str) -> bool:
    """Whether a column is named for money or a size."""
    return _AMOUNT.search(_words(name)) is not None


def names_dates(name: str) -> bool:
    """Whether a column is named for dates. A total "to date" is not."""
    return _DATE.search(name) is not None and " to date" not in _words(name)


def names_an_event(name: str) -> bool:
    """Whether a column is named for when something happened, as opened and paid_on are, and km_travelled is not."""
    return names_dates(name) or _EVENT.search(_words(name)) is not None
