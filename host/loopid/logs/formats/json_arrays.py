"""A JSON document: WPILib SysId's, or any other that holds its signals as lists of numbers."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from loopid.logs.formats import arrays, sysid
from loopid.logs.log import Log, LogError, check_size
from loopid.logs.source import Source

DEEPEST = 5


def read(source: Source, chosen: str | None) -> Log | None:
    from_sysid = any(f'"{test}":' in source.text for test in sysid.TESTS)
    if not (from_sysid or source.text[:100].lstrip().startswith(("{", "["))):
        return None
    try:
        document = json.loads(source.text, parse_int=float)
    except (ValueError, RecursionError) as error:
        if from_sysid:
            raise LogError(f"this SysId file is not valid JSON ({error})") from None
        return None  # It may still be rows of JSON or of lists, one to a line.
    if isinstance(document, dict) and any(test in document for test in sysid.TESTS):
        return sysid.read(document)
    found = dict(_arrays(document, "", 0))
    return arrays.as_log(found, chosen) if found else None


def _arrays(node: Any, name: str, depth: int) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(node, list) and node and all(isinstance(row, dict) for row in node):
        if not all(isinstance(value, float | bool | None) for value in node[0].values()):
            return  # Dates and units in strings are for the text reader.
        check_size(len(node), len(node[0]))
        node = {key: [row.get(key) for row in node] for key in node[0]}
    if isinstance(node, dict) and depth < DEEPEST:
        for key, value in node.items():
            yield from _arrays(value, f"{name}.{key}".lstrip("."), depth + 1)
    elif isinstance(node, list) and (array := arrays.from_lists(node)) is not None:
        yield name, array
