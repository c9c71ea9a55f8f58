"""Shares definitions out among files, so that a program loads little that it does not use.

A root is where loading starts: a public name, or an import inside a function. Definitions that the
same roots need belong together at no cost. Beyond that, the two groups are merged that add least
to the roots' heaps, for as long as that costs next to nothing or there are too many files.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple, TypeVar

Node = TypeVar("Node", bound=Hashable)
Roots = int  # a set of them, as bits

FILE_BYTES = 300  # the heap that a module takes for being one: its name, globals and imports
PROGRAM_BYTES = 4000  # what any program holds anyway, against which its growth is judged
NEGLIGIBLE = 0.02  # the growth, summed over the roots, that one file fewer is always worth


@dataclass(eq=False)
class Item:
    """A program that uses it also `loads` others; of those, its file `imports` some."""

    size: float
    kind: str
    loads: list["Item"] = field(default_factory=list)
    imports: list["Item"] = field(default_factory=list)


class Key(NamedTuple):
    roots: Roots
    kind: str


def reachable(starts: Iterable[Node], needs: Callable[[Node], Iterable[Node]]) -> set[Node]:
    found, pending = set(), list(starts)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += needs(node)
    return found


def grouped(items: Sequence[Item], roots: Mapping[Item, float], most: int) -> list[list[Item]]:
    """`roots` gives their importance. A group keeps the items' order, and has one kind.

    The groups' imports form no cycle, since what an item imports is loaded by all of its roots.
    """
    loaded_by: dict[Item, Roots] = defaultdict(int)
    weights = []
    for bit, (root, importance) in enumerate(roots.items()):
        loaded = reachable([root], lambda item: [*item.loads, *item.imports])
        weights.append(importance / (PROGRAM_BYTES + sum(item.size for item in loaded)))
        for item in loaded:
            loaded_by[item] |= 1 << bit

    @cache
    def weight(of: Roots) -> float:
        return sum(each for bit, each in enumerate(weights) if of >> bit & 1)

    while True:
        keys = {item: Key(loaded_by[item], item.kind) for item in items}
        groups: dict[Key, list[Item]] = defaultdict(list)
        imports: dict[Key, set[Key]] = defaultdict(set)
        for item, key in keys.items():
            groups[key].append(item)
            imports[key].update(map(keys.__getitem__, item.imports))
        heaps = {key: FILE_BYTES + sum(item.size for item in groups[key]) for key in groups}
        below = {key: reachable([key], imports.__getitem__) for key in groups}
        merges = []
        for a, b in itertools.combinations(groups, 2):
            if a.kind == b.kind:
                both = a.roots | b.roots
                growth = sum(heaps[key] * weight(both & ~key.roots) for key in below[a] | below[b])
                merges.append((round(growth - FILE_BYTES * weight(both), 9), a, b))
        if not merges or (min(merges)[0] > NEGLIGIBLE and len(groups) <= most):
            return list(groups.values())
        _, a, b = min(merges)
        for key in below[a] | below[b]:
            for item in groups[key]:
                loaded_by[item] |= a.roots | b.roots
