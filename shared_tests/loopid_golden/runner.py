"""Replays a golden vector through whichever classes it is given. Runs on MicroPython.

    replay = Replay(uloopid, single=True)
    replay.play(open("rls_excited.bin", "rb"))
    assert replay.passed(), replay.fault

A vector is a run of blocks, and only one is in memory at a time. Each is a kind (a byte), the
body's length (16 bits) and the body; all numbers are little-endian. A text is its length (a byte)
and a Python expression, in which `m` is the estimator, model or module under test.

    START   version; text: the class or module; text: its arguments
    ROWS    passes (16 bits); flags that are checked; their values; text: the struct format of a
            row; the number of arguments of `update`; the length of each, 0 for a number; the rows
    CHECK   scale, limit in single, limit in double (float32); text; the expected values (float64)
    DO      text
    RESUME  nothing: a twin is restored from `m.save()`, and must match `m` bit for bit from here
    END     nothing
"""

import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO

VERSION = 1
START, ROWS, CHECK, DO, RESUME, END = range(6)
# Bit k of a block's flags is FLAGS[k]. "update" is what that method returned.
FLAGS = ("update", "ready", "holding")


class Replay:
    """One vector's run. `classes` has the device's classes as attributes, as `uloopid` has.

    `fault` is the first miss, in words. `error` and `limit` are those of the check that came
    closest to its limit, or went furthest past it.
    """

    def __init__(self, classes: "Any", single: bool) -> None:
        self.classes = classes
        self.single = single
        self.subjects: "list[Any]" = []
        self.rows = 0
        self.error = 0.0
        self.limit = 0.0
        self.fault = ""
        self.ended = False

    def passed(self) -> bool:
        return not self.verdict()

    def verdict(self) -> str:
        """Why it has not passed, or nothing."""
        return self.fault or ("" if self.ended else "the vector is cut short")

    def play(self, stream: "BinaryIO") -> None:
        """Run the blocks of a stream. A vector may come in parts, each of whole blocks."""
        try:
            while not self.ended:
                head = stream.read(3)
                if not head:
                    return
                kind, length = struct.unpack("<BH", head)
                self._block(kind, stream.read(length))
        except Exception as error:
            self.subjects.clear()  # a MemoryError leaves no room for the message otherwise
            self.ended = True
            self._miss("%s: %s" % (type(error).__name__, error))

    def _block(self, kind: int, body: bytes) -> None:
        if kind == START:
            if body[0] != VERSION:
                raise ValueError("the vector has version %d" % body[0])
            self.name, at = read_text(body, 1)
            self.arguments = read_text(body, at)[0]
            self._make()
        elif kind == ROWS:
            self._rows(body)
        elif kind == CHECK:
            self._check(body)
        elif kind == DO:
            self.evaluate(read_text(body, 0)[0])
        elif kind == RESUME:
            self._make().restore(self.subjects[0].save())
        elif kind == END:
            self.ended = True
        else:
            raise ValueError("unknown block %d" % kind)

    def _make(self) -> "Any":
        made = getattr(self.classes, self.name)
        if callable(made):
            made = eval("make(%s)" % self.arguments, {"make": made})
        self.subjects.append(made)
        return made

    def _rows(self, body: bytes) -> None:
        passes, checked, expected = struct.unpack_from("<HBB", body)
        layout, at = read_text(body, 4)
        first = at + 1 + body[at]
        lengths = body[at + 1 : first]
        for _ in range(passes):
            for at in range(first, len(body), struct.calcsize(layout)):
                row = struct.unpack_from(layout, body, at)
                arguments = []
                for length in lengths:
                    arguments.append(row[:length] if length else row[0])
                    row = row[length or 1 :]
                self.rows += 1
                for subject in self.subjects:
                    accepted = subject.update(*arguments)
                    for bit in range(len(FLAGS)):
                        if checked >> bit & 1:
                            flag = getattr(subject, FLAGS[bit]) if bit else accepted
                            if flag != expected >> bit & 1:
                                self._miss("%s gave %s" % (FLAGS[bit], flag))

    def _check(self, body: bytes) -> None:
        scale, limit, limit_in_double = struct.unpack_from("<fff", body)
        if not self.single:
            limit = limit_in_double
        expression, at = read_text(body, 12)
        values = self.evaluate(expression)
        if 8 * len(values) != len(body) - at:
            raise ValueError("%s gave %d values" % (expression, len(values)))
        square = 0.0
        for value in values:
            square += ((value - struct.unpack_from("<d", body, at)[0]) / scale) ** 2
            at += 8
        error = square**0.5 if square == square else float("inf")
        if limit and (not self.limit or error * self.limit > self.error * limit):
            self.error, self.limit = error, limit
        if error > limit:
            self._miss("%s is off by %.1e" % (expression, error))

    def evaluate(self, expression: str) -> "list[float]":
        """An expression in `m`, as a flat list."""
        values = [flat(eval(expression, {"m": subject})) for subject in self.subjects]
        if values[0] != values[-1]:
            self._miss("%s differs after save and restore" % expression)
        return values[0]

    def _miss(self, what: str) -> None:
        if not self.fault:
            self.fault = "after %d rows, %s" % (self.rows, what)


def read_text(body: bytes, at: int) -> "tuple[str, int]":
    end = at + 1 + body[at]
    return body[at + 1 : end].decode(), end


def flat(value: "Any") -> "list[float]":
    if value is None:
        return []
    if isinstance(value, (list, tuple)):
        return [number for item in value for number in flat(item)]
    return [float(value)]
