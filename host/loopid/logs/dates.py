"""Dates and times of day, as seconds from the midnight before the first."""

import re

import numpy as np
from numpy.typing import NDArray

from loopid.logs.log import Flags, Floats, Integers, LogError

_DATE = (
    r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.](?:[0-9]{4}|[0-9]{1,2})"
    r"|[0-9]{1,2}[- ][A-Za-z]{3,9}[- ][0-9]{2,4}|[A-Za-z]{3,9} [0-9]{1,2},? [0-9]{4}"
)
_CLOCK = r"[0-9]{1,3}:[0-9]{1,2}(?::[0-9]{1,2})?(?:[.,:][0-9]+)?"
_AFTER = r"(?: ?[AaPp][Mm])?(?: ?(?:Z|UTC|[-+][0-9]{2}:?[0-9]{2}))?"
_JOIN = r"(?:T|_|,? +)"
DATE_AND_CLOCK = rf"(?:{_DATE}){_JOIN}{_CLOCK}{_AFTER}"
TIME_OF_DAY = rf"(?:(?:{_DATE}){_JOIN})?{_CLOCK}{_AFTER}"
MOMENT = rf"(?:{TIME_OF_DAY}|{_DATE})"
_FIELDS = re.compile(
    rf"(?P<date>{_DATE})?(?:{_JOIN}?"
    r"(?P<first>1+):(?P<second>1+)(?::(?P<third>1+))?(?:[.,:](?P<fraction>1+))?"
    r" ?(?P<half>[AaPp])?[^-+]*(?:(?P<zone>[-+])(?P<zone_hours>11):?(?P<zone_minutes>11))?)?"
)
DAY = 86400.0
MAX_DATES = 20_000


def has_any(shape: str, fields: tuple[str, ...]) -> bool:
    found = _FIELDS.fullmatch(shape)
    return found is not None and any(found[name] for name in fields)


def time_of_day(shape: str, letters: NDArray[np.uint8]) -> Floats:
    """Seconds from midnight UTC, for moments of one shape. `letters` has a row for each."""
    found = _FIELDS.fullmatch(shape)
    assert found is not None

    def field(name: str) -> Floats:
        digits = letters[:, slice(*found.span(name))] - float(ord("0"))
        return digits @ 10.0 ** np.arange(digits.shape[1])[::-1]

    first, second = field("first"), field("second")
    fraction = field("fraction") / 10.0 ** len(found["fraction"] or "")
    if found["fraction"] and not (found["third"] or found["date"]):
        return 60 * first + second + fraction
    hours = first % 12 + 12 * (found["half"] in "Pp") if found["half"] else first
    zone = (60 * field("zone_hours") + field("zone_minutes")) * (-1 if found["zone"] == "-" else 1)
    return 60 * (60 * hours + second - zone) + field("third") + fraction


class Dates:
    """The date of each row of a column. Only all of them together show which number is the day."""

    def __init__(self, rows: int) -> None:
        self._numbers = {b"": 0}
        self._of_row = np.zeros(rows, np.int32)

    def add(self, shape: str, rows: Integers, letters: NDArray[np.uint8]) -> None:
        found = _FIELDS.fullmatch(shape)
        if found and (length := len(found["date"] or "")):
            dates = letters[:, :length].copy().view(f"S{length}")[:, 0].tolist()
            self._of_row[rows] = [self._numbers.setdefault(d, len(self._numbers)) for d in dates]

    def days(self, rows: Flags, lines: Integers, date_order: str | None) -> Floats:
        """For each of these rows, the days since the first."""
        of_row, texts = self._of_row[rows], list(self._numbers)
        dated = np.flatnonzero(of_row)
        firsts = dated[np.sort(np.unique(of_row[dated], return_index=True)[1])]
        if len(firsts) > MAX_DATES:
            raise LogError(f"it has more than {MAX_DATES:,} different dates, which is the limit")
        distinct = [texts[number].decode() for number in of_row[firsts]]
        readings = [
            _day_numbers(distinct, day_first=order == "dmy")
            for order in ([date_order] if date_order else ["dmy", "mdy"])
        ]
        fewest_faults = min(np.isnan(days).sum() for days in readings)
        possible = [days for days in readings if np.isnan(days).sum() == fewest_faults]
        # A log runs on from one day to the next, which settles 01/02 followed by 02/02.
        best = [days for days in possible if np.all(np.abs(np.diff(days)) == 1)] or possible
        if not np.array_equal(best[0], best[-1], equal_nan=True):
            raise LogError(
                f"line {lines[rows][firsts[1]]}: {distinct[0]} then {distinct[1]} may have the day "
                "or the month first; say which with --date-order dmy or --date-order mdy"
            )
        days = np.full(len(texts), np.nan)
        days[of_row[firsts]] = best[0]
        return days[of_row]


def _day_numbers(dates: list[str], day_first: bool) -> Floats:
    """Days from the first date; NaN for one that does not exist in this order."""
    from dateutil.parser import parse

    days = np.full(len(dates), np.nan)
    for i, text in enumerate(dates):
        year_first = text[:4].isdigit()
        try:
            date = parse(text, dayfirst=day_first and not year_first)
        except (ValueError, OverflowError):
            continue
        # The parser swaps day and month when the order asked for is impossible.
        lead = text[:2].rstrip("-/.")
        in_figures = not year_first and not any(letter.isalpha() for letter in text)
        if not in_figures or int(lead) == (date.day if day_first else date.month):
            days[i] = date.toordinal()
    known = days[np.isfinite(days)]
    return days - (known[0] if len(known) else 0)
