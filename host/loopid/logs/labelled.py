"""Lines of `label: value` or `label=value` pairs, with a row on one line or spread over several."""

import re
from collections import Counter
from itertools import chain, pairwise, repeat

import numpy as np

from loopid.logs.dates import DATE_AND_CLOCK
from loopid.logs.log import Integers
from loopid.logs.shapes import NO_CELL, PADDING
from loopid.logs.table import Block
from loopid.logs.units import is_unit

_CLOCK = re.compile(rf"{DATE_AND_CLOCK}|\b\d\d?:\d\d:\d\d(?:[.,]\d+)?")
_NUMBER = r"[-+]?[.,]?\d+(?:[.,]\d+)*(?:[eE][-+]?\d+)?"
_VALUE = re.compile(rf"""\s*["']?(?:(?P<number>{_NUMBER})|[\w-]*)["']?""")
_BETWEEN = re.compile(r"[,;\t|{>]|\s\s+")
_TRIM = PADDING + ",;|{}>"
AROUND_VALUES = _TRIM + "[]"
_LEADING_NUMBER = re.compile(r"(?<![\w.])\d[\d.TZ-]*")
# Lines that make up one row come about equally often; a line that comes less often is a message.
SHARE_OF_A_PART = 0.6
LONGEST_LEAD = 300  # characters before the first label's end
ORDER_SAMPLE = 2000


def find_labels(sample: list[str], lines: list[str]) -> list[tuple[str, ...]]:
    """The labels, with their `:` or `=`, on each line of a row; none if lines are not labelled."""
    forms = Counter(_labels_of(line) for line in sample)
    unlabelled = forms.pop((), 0)
    if forms.total() <= unlabelled:
        return []
    most = max(forms, key=lambda form: forms[form] * len(form))
    parts = [most]
    for form, count in forms.most_common():
        is_new = not any(set(form) & set(part) for part in parts)
        if is_new and count > 1 and count >= SHARE_OF_A_PART * forms[most]:
            parts.append(form)
    if len(parts) == 1:
        return parts
    seen = [form for form in map(_labels_of, lines[:ORDER_SAMPLE]) if form in parts]
    return list(dict.fromkeys(seen + parts))


def join_parts(lines: list[str], parts: list[tuple[str, ...]]) -> tuple[list[str], Integers]:
    """One line for each row, and the position of the line at which each begins."""
    if len(parts) == 1:
        return lines, np.arange(len(lines))
    later = re.compile(rf"(?<!\w)(?:{'|'.join(re.escape(part[0]) for part in parts[1:])})")
    begins = [at for at, line in enumerate(lines) if at == 0 or not later.search(line)]
    return ["\t".join(lines[a:b]) for a, b in pairwise([*begins, len(lines)])], np.array(begins)


def split(lines: list[str], labels: list[str]) -> Block:
    """The text before the first label, then after each; no cell from a missing label on."""
    columns = []
    for label in labels:
        pieces = list(chain.from_iterable(map(str.partition, lines, repeat(label))))
        columns.append(pieces[0::3])
        lines = pieces[2::3]
        if "" in (found := pieces[1::3]):
            lines = [rest if mark else NO_CELL for mark, rest in zip(found, lines, strict=True)]
    return Block([*columns, lines], [])


def name_of(label: str) -> str:
    return label[:-1].strip(_TRIM)


def _labels_of(line: str) -> tuple[str, ...]:
    first, *pieces = re.split("([:=])", _CLOCK.sub("0", line))
    if len(first) > LONGEST_LEAD:
        return ()
    stamps = list(_LEADING_NUMBER.finditer(_BETWEEN.sub(",", first).rpartition(",")[0]))
    if not pieces or len(stamps) > 2:
        return ()
    stamp = re.match(r".*(?:^|\W)\d[\d.]*[)\]]?\s+(?=[^\W\d]{2}|\w\s*$)(?<![^\W\d] \d )", first)
    label = _last_field(first[stamp.end() :] if stamp else first)
    labels, numbers = [], 0
    for mark, piece in zip(pieces[::2], pieces[1::2], strict=True):
        if not re.search(r"[^\W\d]", label):
            return ()
        labels.append(label + mark)
        value = _VALUE.match(piece)
        assert value is not None
        numbers += value["number"] is not None
        label = _next_label(piece[value.end() :]) or piece.lstrip()
    return tuple(labels) if numbers else ()


def _last_field(text: str) -> str:
    bare = text.rstrip()
    return _BETWEEN.split(bare)[-1].lstrip() + text[len(bare) :]


def _next_label(after_value: str) -> str:
    """The "Battery Voltage" of "lbs, Battery Voltage" or of " C Battery Voltage"."""
    if _BETWEEN.search(after_value.rstrip()):
        return _last_field(after_value)
    unit, _, label = after_value.lstrip().partition(" ")
    if label.strip() and (is_unit(unit) or not after_value.startswith(" ")):
        return label
    return after_value.lstrip()
