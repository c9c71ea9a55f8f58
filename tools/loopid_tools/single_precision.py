"""The device package under CPython in true float32, as most boards compute."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

import uloopid
from loopid_tools.compiler.following import records_of
from loopid_tools.compiler.layout import TABLES, Kind, Record
from loopid_tools.compiler.source import Package
from uloopid import _backend


class Singles(list[Any]):
    """A vector that rounds what is stored in it."""

    @classmethod
    def of(cls, values: Iterable[float | None]) -> "Singles":
        return cls(None if value is None else np.float32(value) for value in values)

    def __setitem__(self, index: Any, value: Any) -> None:
        list.__setitem__(self, index, value if type(value) is np.float32 else np.float32(value))


@contextmanager
def single_precision() -> Iterator[None]:
    """Give records built inside float32 fields.

    Kernels compute on what they load from their state, and numpy rounds a Python float to float32
    where the two meet. Only arithmetic between `float(an_int)` and literals stays in double.
    """
    with ExitStack() as stack:
        for kind, init in _rounding_constructors().items():
            stack.enter_context(patch.object(kind, "__init__", init))
        stack.enter_context(patch.object(_backend, "floats", lambda n: np.zeros(n, np.float32)))
        stack.enter_context(np.errstate(all="ignore"))
        yield


@cache
def _rounding_constructors() -> dict[type, Callable[..., None]]:
    records = records_of(Package(Path(uloopid.__file__).parent).modules())
    kinds = [getattr(import_module(each.source.module.name), each.value) for each in records]
    return {kind: _constructor(kind, record) for kind, record in zip(kinds, records, strict=True)}


@cache
def rounding_class(kind: type, record: Record) -> type:
    """A subclass that rounds what is stored in the record's float fields."""
    floats = {name for name, field in record.fields.items() if field.kind is Kind.FLOAT}

    def store(self: object, name: str, value: Any) -> None:
        rounds = name in floats and type(value) is not np.float32
        self.__dict__[name] = np.float32(value) if rounds else value

    return type(record.value, (kind,), {"__setattr__": store})


def _constructor(kind: Any, record: Record) -> Callable[..., None]:
    original = kind.__init__

    def init(self: Any, *arguments: Any, **keywords: Any) -> None:
        self.__class__ = rounding_class(kind, record)
        original(self, *arguments, **keywords)
        for name, field in record.fields.items():
            value = getattr(self, name)
            if field.kind in TABLES:
                value = [Singles.of(row) for row in value]
            setattr(self, name, Singles.of(value) if field.kind is Kind.VECTOR else value)

    return init
