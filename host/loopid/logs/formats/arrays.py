"""Named arrays as one table: those of one length stand side by side."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from loopid.logs.log import NO_ROWS, Log, LogError, check_size, excerpt, log_of
from loopid.logs.units import unit_in_name

Arrays = dict[str, NDArray]
# Shorter arrays are settings, not signals.
FEWEST_ROWS = 4


def as_log(arrays: Arrays, chosen: str | None) -> Log:
    """`chosen` keeps one variable, with its fields."""
    if chosen is not None:
        kept = {n: a for n, a in arrays.items() if n == chosen or n.startswith(f"{chosen}.")}
        if not kept:
            raise LogError(f"there is no variable {chosen!r}; it has {_listed(list(arrays))}")
        arrays = kept
    signals = {name: array for name, array in arrays.items() if array.size >= FEWEST_ROWS}
    tables = {name: table for name, a in signals.items() if (table := _as_table(a)) is not None}
    if not tables:
        raise LogError(f"{NO_ROWS}: it has no real vector or matrix")
    sizes = Counter[int]()
    for table in tables.values():
        sizes[len(table)] += table.size
    ((rows, size),) = sizes.most_common(1)
    check_size(rows, size // rows)
    tables = {name: table for name, table in tables.items() if len(table) == rows}
    columns = {}
    for name, table in tables.items():
        for i, column in enumerate(table.T, 1):
            numbered = f"{name}{i}" if len(tables) > 1 else f"column {i}"
            columns[name if name and table.shape[1] == 1 else numbered] = column
    left = [name for name in signals if name not in tables]
    notes = [f"left out {_listed(left)}: not {rows:,} real rows (see --sheet)"] if left else []
    return log_of(columns, {name: unit_in_name(name) for name in columns}, notes=notes)


def from_lists(lists: object) -> NDArray | None:
    """None unless they hold only numbers, in rows of one length."""
    try:
        return np.array(lists, float)
    except (ValueError, TypeError):
        return None


def _as_table(array: NDArray) -> NDArray | None:
    """(rows, columns), whichever way it was saved."""
    array = np.squeeze(array)
    if array.dtype.kind not in "biuf" or array.ndim > 2:
        return None
    table = array.reshape(len(array), -1)
    return table if table.shape[0] >= table.shape[1] else table.T


def _listed(names: list[str]) -> str:
    return excerpt(", ".join(names))
