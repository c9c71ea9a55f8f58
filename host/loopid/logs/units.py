"""Units as logs spell them, in a row of their own or at the end of a column's name."""

import re

_SPELLINGS = {
    1e-9: "ns nsec nanos nanoseconds",
    1e-6: "us \u00b5s \u03bcs usec micros microsecond microseconds",
    1e-3: "ms msec msecs millis millisec millisecond milliseconds",
    1.0: "s sec secs second seconds secondes sekunden",
    60.0: "min mins minute minutes",
    3600.0: "h hr hour hours",
    86400.0: "day days",
}
SECONDS_IN = {word.casefold(): size for size, words in _SPELLINGS.items() for word in words.split()}

# What the reader gives to columns such as 12:00:01.250 (in seconds), 2024-01-31, and 12:30.
CLOCK = "clock"
DATE = "date"
SHORT_CLOCK = "hh:mm or mm:ss"
LONGEST_UNIT = 30

_OTHER_UNIT = re.compile(
    r"[kmc\u00b5\u03bcun]?(v|a|w|hz|m|g|n|nm|pa|bar|l|ohm|\u03c9|rad)|volts?|amps?|amperes?|watts?"
    r"|%|percent|-+|\u00b0.?|[cfk]|deg ?[cf]?|d[e\u00e9]gr\w+s|celsius|kelvin|rpm|rps|revs?"
    r"|psi|lbs?|counts?|ticks?|steps|pulses|lsb|bits|raw|units?|none|n/a|a\.u\."
    r"|\w{1,4}/\w{1,3}(\^?2)?",
    re.IGNORECASE,
)
# The [0] of "motor[0]" is an index.
_BRACKETED = re.compile(r"(?<!\s)\s*(?!.\d{1,9}[)\]])[(\[]([^()\[\]]*)[)\]]$")
_MULTIPLE = re.compile(r"[x*\u00d7]? ?(1/)?(\d*[.,]?\d+(?:e-?\d\d?)?)? ?([^\W\d]+)\.?")
# The "10ms" of "time_10ms"; but "timer1_ms" is in milliseconds.
_MULTIPLE_AT_END = re.compile(r"[_ /](x?\d{1,6}[^\W\d_]+)$")
PREFIXES = {"n": 1e-9, "u": 1e-6, "\u00b5": 1e-6, "\u03bc": 1e-6, "m": 1e-3, "k": 1e3, "M": 1e6}


def seconds_in(unit: str) -> float | None:
    """The length of "ms", "10ms", "x0.1 s" or "1/100 s"; None if it is no unit of time."""
    found = _MULTIPLE.fullmatch(unit.casefold()[:LONGEST_UNIT])
    if not found or found[3] not in SECONDS_IN:
        return None
    multiple = float((found[2] or "1").replace(",", "."))
    return SECONDS_IN[found[3]] * (1 / multiple if found[1] else multiple) if multiple else None


def is_unit(text: str) -> bool:
    return bool(
        text.casefold() in SECONDS_IN or _OTHER_UNIT.fullmatch(text) or _BRACKETED.fullmatch(text)
    )


def without_unit(name: str) -> str:
    return _BRACKETED.sub("", name)


def unit_in_name(name: str) -> str:
    """The "ms" of "Time (ms)", "time_ms", "timeMs" or "t/ms", or the "10ms" of "t_10ms"; or ""."""
    if bracketed := _BRACKETED.search(name):
        return bracketed[1].strip()
    if (multiple := _MULTIPLE_AT_END.search(name)) and seconds_in(multiple[1]):
        return multiple[1]
    words = words_of(name)
    if words and words[-1] in SECONDS_IN and (len(words) > 1 or len(words[0]) > 1):
        return words[-1]
    return ""


def words_of(name: str) -> list[str]:
    """The words of "MotorPWM_2", in lower case."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())
