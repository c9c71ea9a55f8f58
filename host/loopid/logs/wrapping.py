"""What terminals and `print` put around a row: time stamps, brackets and remarks."""

import re
from collections import Counter
from itertools import islice

from loopid.logs.dates import TIME_OF_DAY

SAMPLE_LINES = 400
SAMPLE_LETTERS = 200_000
GOLDEN_RATIO = 0.6180339887
# The Arduino monitor's "12:00:01.250 -> ", PlatformIO's "12:00:01.250 > ", and "[12:00:01.250] ".
_STAMP = re.compile(rf"{TIME_OF_DAY}( -?>)|\[{TIME_OF_DAY}(\])")
_STAMP_LENGTH = 50
_REMARK = re.compile(r"\s(?:#|//)\s.*")
_PRINTED_BYTES = re.compile(r"^b'|(?:\\r)?(?:\\n)?'$")
_TUPLE = re.compile(r"[(\[].*[)\]],?$")
_PART_OF_A_TUPLE = re.compile(r"^[-0-9(\[]|[)\]]$")
_DIGIT = re.compile("[0-9]")
TORN_MARK = "\ufffd"


def sample_of(lines: list[str]) -> list[str]:
    """Lines with figures from all through the file, at a stride that no cycle of lines matches."""
    tries = range(SAMPLE_LINES * SAMPLE_LINES // 4)
    spread = (int(i * GOLDEN_RATIO % 1 * len(lines)) for i in tries)
    places = range(len(lines)) if len(lines) <= SAMPLE_LINES else spread
    sample, letters = {}, 0
    for at in islice((at for at in places if _DIGIT.search(lines[at])), SAMPLE_LINES):
        sample[at] = lines[at]
        if (letters := letters + len(lines[at])) > SAMPLE_LETTERS:
            break
    return [sample[at] for at in sorted(sample)]


def unwrap(lines: list[str]) -> tuple[list[str], list[str] | None]:
    """The bare lines, and the time stamp that a serial monitor gave each, if it did."""
    stamps = None
    if found := _usual(lines, _STAMP):
        ((end, _),) = Counter(stamp[1] or stamp[2] for stamp in found).most_common(1)
        cuts = [line.find(end, 0, _STAMP_LENGTH) for line in lines]
        stamps = [line[:at] if at > 0 else "" for line, at in zip(lines, cuts, strict=True)]
        lines = [
            line[at + len(end) :].lstrip(" ") if at > 0 else line
            for line, at in zip(lines, cuts, strict=True)
        ]
    if _usual(lines, re.compile("b'")):
        lines = [_PRINTED_BYTES.sub("", line).replace("\\t", "\t") for line in lines]
    lines = [_REMARK.sub("", line) if "#" in line or "//" in line else line for line in lines]
    if _usual(lines, _TUPLE):
        lines = list(map(_without_brackets, lines))
    return lines, stamps


def _without_brackets(line: str) -> str:
    inner = line.rstrip(",").replace("(", "").replace(")", "").replace("[", "").replace("]", "")
    if _TUPLE.match(line):
        return inner
    # A row that has lost a bracket has lost digits too: keep it from being read.
    return inner + TORN_MARK if _PART_OF_A_TUPLE.search(line) else line


def _usual(lines: list[str], pattern: re.Pattern[str]) -> list[re.Match[str]]:
    """How a sample of the lines begin with this pattern, if most do."""
    sample = sample_of(lines)
    found = list(filter(None, map(pattern.match, sample)))
    return found if 2 * len(found) > len(sample) else []
