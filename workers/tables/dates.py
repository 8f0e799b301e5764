"""How dates and times are spelt in text."""

import math
from datetime import UTC, datetime

_MONTH = (
    r"(?i:jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?)\.?"
)
_DAY, _MONTH_NUMBER = r"([0-2]?\d|3[01])", r"(0?[1-9]|1[0-2])"
_YEAR = r"(1[6-9]|2\d|99)\d\d"
_TIME = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?(?i:[ap]m))?( ?(Z|UTC|GMT|[-+]\d\d(:?\d\d)?))?"
_CALENDAR = "|".join(
    [
        rf"{_YEAR}[-/.]{_MONTH_NUMBER}[-/.]{_DAY}",
        # With points and a short year it takes all six digits, since 4.2.10 is a version.
        rf"{_DAY}[-/.] ?{_DAY}[-/.] ?{_YEAR}|{_DAY}[-/] ?{_DAY}[-/] ?\d\d|[0-3]\d\.[0-3]\d\.\d\d",
        rf"{_YEAR}[-/](0[1-9]|1[0-2])|{_MONTH_NUMBER}/{_YEAR}",
        rf"({_DAY}(st|nd|rd|th|\.)?[- /]?)?{_MONTH}[- /,]*({_YEAR}|\d\d)|{_DAY}-{_MONTH}",
        rf"({_YEAR}[- /])?{_MONTH}[- /]{_DAY}(st|nd|rd|th)?(,? {_YEAR})?",
        rf"{_YEAR}年{_MONTH_NUMBER}月({_DAY}日)?",
    ]
)
DATE = rf"((?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?({_CALENDAR})((T|:|,? +){_TIME})?|{_TIME}"


def iso_seconds(text: str) -> float:
    """The moment that an ISO date or month stands for, or NaN. With no zone it is in UTC."""
    try:
        moment = datetime.fromisoformat(text.replace("/", "-") + "-01" * (len(text) == 7))
    except ValueError:
        return math.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
