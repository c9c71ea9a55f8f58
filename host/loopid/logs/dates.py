"""Columns of dates and times of day, as seconds from the midnight before the first."""

import numpy as np
import polars as pl

from loopid.logs.log import Floats, Integers, LogError
from loopid.logs.units import CLOCK, DATE, SHORT_CLOCK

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
_PARTS = (
    r"(?<first>[0-9]+):(?<second>[0-9]+)(?::(?<third>[0-9]+))?(?:[.,:](?<fraction>[0-9]+))?"
    r" ?(?<half>[AaPp])?[^-+]*(?:(?<zone_hours>[-+][0-9]{2}):?(?<zone_minutes>[0-9]{2}))?$"
)
DAY = 86400.0
SAMPLE = 50
MAX_DATES = 20_000


def holds_moments(cells: pl.Series) -> bool:
    sample = cells.gather_every(len(cells) // SAMPLE + 1)
    return 2 * sample.str.contains(rf"^{MOMENT}$").sum() > len(sample)


def seconds(cells: pl.Series, lines: Integers, date_order: str | None) -> tuple[Floats, str]:
    """The column's values, and its unit."""
    cells = cells.set(~cells.str.contains(rf"^{MOMENT}$").fill_null(False), None)
    dates = cells.str.extract(rf"^(?:{_DATE})", 0)
    dated = dates.null_count() < len(dates) / 2
    days = _days(dates, lines, date_order) * DAY if dated else 0.0
    parts = cells.str.extract(rf"{_CLOCK}{_AFTER}$", 0).str.extract_groups(_PARTS).struct.unnest()
    if parts["first"].null_count() > len(parts) / 2:
        return days + np.zeros(len(cells)), DATE

    def field(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64)

    fraction = ("0." + pl.col("fraction")).cast(pl.Float64).fill_null(0)
    if not dated and parts["third"].null_count() == len(parts):
        unit = CLOCK if parts["fraction"].null_count() < len(parts) else SHORT_CLOCK
        return parts.select(60 * field("first") + field("second") + fraction).to_numpy()[:, 0], unit
    afternoon = pl.col("half").is_in(["P", "p"]).cast(pl.Float64)
    hours = (field("first") % 12 + 12 * afternoon).fill_null(field("first"))
    zone_sign = 1 - 2 * pl.col("zone_hours").str.starts_with("-").cast(pl.Float64)
    zone = (60 * field("zone_hours") + zone_sign * field("zone_minutes")).fill_null(0)
    clock = 60 * (60 * hours + field("second") - zone) + field("third").fill_null(0) + fraction
    # A spreadsheet leaves the time off at midnight exactly.
    return days + parts.select(clock.fill_null(0) if dated else clock).to_numpy()[:, 0], CLOCK


def _days(dates: pl.Series, lines: Integers, date_order: str | None) -> Floats:
    distinct = dates.drop_nulls().unique(maintain_order=True).to_list()
    if len(distinct) > MAX_DATES:
        raise LogError(f"it has more than {MAX_DATES:,} different dates, which is the limit")
    readings = [
        _day_numbers(distinct, day_first=order == "dmy")
        for order in ([date_order] if date_order else ["dmy", "mdy"])
    ]
    fewest_faults = min(np.isnan(days).sum() for days in readings)
    possible = [days for days in readings if np.isnan(days).sum() == fewest_faults]
    # A log runs on from one day to the next, which settles 01/02 followed by 02/02.
    best = [days for days in possible if np.all(np.abs(np.diff(days)) == 1)] or possible
    if not np.array_equal(best[0], best[-1], equal_nan=True):
        line = lines[(dates == distinct[1]).arg_max()]
        raise LogError(
            f"line {line}: {distinct[0]} then {distinct[1]} may have the day or the month first; "
            "say which with --date-order dmy or --date-order mdy"
        )
    return dates.replace_strict(distinct, best[0], default=None, return_dtype=pl.Float64).to_numpy()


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
