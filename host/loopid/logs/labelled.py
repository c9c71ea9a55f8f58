"""Lines of `label: value` or `label=value` pairs, with a row on one line or spread over several."""

import re
from collections import Counter

import numpy as np
import polars as pl

from loopid.logs.dates import DATE_AND_CLOCK
from loopid.logs.delimited import MAX_COLUMNS
from loopid.logs.log import Integers
from loopid.logs.units import is_unit

_CLOCK = re.compile(rf"{DATE_AND_CLOCK}|\b\d\d?:\d\d:\d\d(?:[.,]\d+)?")
_NUMBER = r"[-+\u2212]?[.,]?\d+(?:[.,]\d+)*(?:[eE][-+]?\d+)?"
_VALUE = re.compile(rf"""\s*["']?(?:(?P<number>{_NUMBER})|[\w-]*)["']?""")
_BETWEEN = re.compile(r"[,;\t|{>]|\s\s+")
_TRIM = " \t,;|{}\"'>"
_LEADING_NUMBER = re.compile(r"(?<![\w.])\d[\d.TZ-]*")
# Lines that make up one row come about equally often; a line that comes less often is a message.
SHARE_OF_A_PART = 0.6
ORDER_SAMPLE = 2000


def find_labels(sample: pl.Series, lines: pl.Series) -> list[tuple[str, ...]]:
    """The labels, with their `:` or `=`, on each line of a row; none if lines are not labelled."""
    shapes = Counter(_labels_of(line) for line in sample)
    unlabelled = shapes.pop((), 0)
    if shapes.total() <= unlabelled:
        return []
    most = max(shapes, key=lambda shape: shapes[shape] * len(shape))
    parts = [most]
    for shape, count in shapes.most_common():
        is_new = not any(set(shape) & set(part) for part in parts)
        if is_new and count > 1 and count >= SHARE_OF_A_PART * shapes[most]:
            parts.append(shape)
    if len(parts) == 1:
        return parts
    seen = [shape for shape in map(_labels_of, lines.head(ORDER_SAMPLE)) if shape in parts]
    return list(dict.fromkeys(seen + parts))


def join_parts(lines: pl.Series, parts: list[tuple[str, ...]]) -> tuple[pl.Series, Integers]:
    """One line for each row, and the position of the line at which each begins."""
    if len(parts) == 1:
        return lines, np.arange(len(lines))
    later = "|".join(rf"(?:^|\W){pl.escape_regex(part[0])}" for part in parts[1:])
    begins = ~lines.str.contains(later).scatter(0, False)
    frame = pl.DataFrame({"line": lines, "row": begins.cum_sum()})
    joined = frame.group_by("row", maintain_order=True).agg("line")["line"].list.join("\t")
    return joined, np.flatnonzero(begins.to_numpy())


def split(lines: pl.Series, labels: list[str]) -> list[pl.Series]:
    """The text before the first label, then after each; null from a missing label on."""
    columns = []
    for label in labels:
        before, lines = lines.str.splitn(label, 2).struct.unnest()
        columns.append(before.str.strip_chars(_TRIM + "[]"))
    return [*columns, lines.str.strip_chars(_TRIM)]


def name_of(label: str) -> str:
    return label[:-1].strip(_TRIM)


def _labels_of(line: str) -> tuple[str, ...]:
    first, *pieces = re.split("([:=])", _CLOCK.sub("0", line), maxsplit=MAX_COLUMNS)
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
