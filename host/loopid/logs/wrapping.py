"""What terminals and `print` put around a row: time stamps, brackets, colours and remarks."""

import polars as pl

from loopid.logs.cells import matches
from loopid.logs.dates import TIME_OF_DAY

SAMPLE_LINES = 400
SAMPLE_WIDTH = 20_000
# The Arduino monitor's "12:00:01.250 -> ", PlatformIO's "12:00:01.250 > ", and "[12:00:01.250] ".
_STAMP = rf"^(?:{TIME_OF_DAY} -?>|\[{TIME_OF_DAY}\])"
_COLOUR = r"\x1b\[[0-9;]*[A-Za-z]"
_REMARK = r"\s+(?:#|//)\s.*$"
_PRINTED_BYTES = r"^b'|(?:\\r)?(?:\\n)?'$"
_TUPLE = r"^[(\[].*[)\]],?$"
TORN_MARK = "\ufffd"


def sample_of(lines: pl.Series) -> pl.Series:
    """Lines from all through the file, at an irregular stride that no cycle of lines can match."""
    lines = lines.filter(lines.str.contains("[0-9]"))
    if len(lines) > SAMPLE_LINES:
        golden_ratio = 0.6180339887
        places = {int(i * golden_ratio % 1 * len(lines)) for i in range(SAMPLE_LINES)}
        lines = lines.gather(sorted(places))
    return lines.str.head(SAMPLE_WIDTH)


def unwrap(lines: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    """The bare lines, and the time stamp that a serial monitor gave each, if it did."""
    lines = lines.str.replace_all(_COLOUR, "")
    stamps = None
    if _usual(lines, _STAMP):
        stamps = lines.str.extract(_STAMP, 0)
        lines = lines.str.strip_prefix(stamps.fill_null("")).str.strip_chars_start(" ")
        stamps = stamps.str.strip_chars("[] ->")
    if _usual(lines, "^b'"):
        lines = lines.str.replace_all(_PRINTED_BYTES, "").str.replace_all(r"\\t", "\t")
    lines = lines.str.replace(_REMARK, "")
    if _usual(lines, _TUPLE):
        # A row that has lost a bracket has lost digits too: keep it from being read.
        torn = pl.Series(~matches(lines, _TUPLE) & matches(lines, r"^[(\[]|[)\]]$|^[-0-9]"))
        inner = lines.str.strip_chars_end(",").str.replace_many(list("()[]"), [""] * 4)
        lines = inner.zip_with(lines.str.contains(_TUPLE), lines)
        lines = (inner + TORN_MARK).zip_with(torn, lines)
    return lines, stamps


def _usual(lines: pl.Series, pattern: str) -> bool:
    sample = sample_of(lines)
    return 2 * matches(sample, pattern).sum() > len(sample)
