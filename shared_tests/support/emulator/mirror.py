"""A packed copy of a record that runs from source, laid out by the board's own code."""

from array import array

from loopid_tools.compiler.layout import NUMBERS, ROOT, ROWS, TABLES, Kind, Record
from loopid_tools.on_board import records as board


def _as_integers(view):
    return view.cast("B").cast("i")


class Mirror:
    def __init__(self, instance, record):
        fields = list(_fields(instance, record, ROOT))
        draft = board._draft(len(record.letters))
        for owner, name, kind, at in fields:
            value = getattr(owner, name)
            if kind in TABLES:
                draft[0][at + 1], draft[0][at + ROWS] = len(value[0]) if value else 0, len(value)
            elif kind not in NUMBERS:
                draft[0][at + 1] = len(value)
        self.packed = floats, ints, *_ = board._pack(draft, record.letters, 0, _as_integers)
        self._numbers, self._vectors = [], []
        for owner, name, kind, at in fields:
            if kind in NUMBERS:
                self._numbers.append(
                    (owner, name, kind, floats if kind is Kind.FLOAT else ints, at)
                )
                continue
            value, make = getattr(owner, name), board._table if kind in TABLES else board._vector
            view = make(self.packed, at, kind in (Kind.INTEGERS, Kind.TRIANGLE))
            for i, row in enumerate(value if kind in TABLES else [value]):
                first = i + 1 if kind is Kind.TRIANGLE else 0
                self._vectors.append((row, first, (view[i] if kind in TABLES else view)[first:]))

    def pack(self):
        for owner, name, kind, words, at in self._numbers:
            value = getattr(owner, name)
            words[at] = bool(value) if kind is Kind.BOOL else value
        for row, first, words in self._vectors:
            words[:] = array(words.format, row[first:])
        return self.packed

    def unpack(self):
        for owner, name, kind, words, at in self._numbers:
            setattr(owner, name, bool(words[at]) if kind is Kind.BOOL else words[at])
        for row, first, words in self._vectors:
            row[first:] = array(words.format, words.tobytes())


def _fields(instance, record, start):
    for name, field in record.fields.items():
        if isinstance(field.kind, Record):
            yield from _fields(getattr(instance, name), field.kind, start + field.offset)
        else:
            yield instance, name, field.kind, start + field.offset
