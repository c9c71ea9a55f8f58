"""Rewrites the package's modules as a few flat ones, with only what the chosen names need."""

import ast
import builtins
import itertools
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from loopid_tools.errors import CommandError
from loopid_tools.packing import constructors
from loopid_tools.packing.definitions import PACKAGE, Definition, Graph, Symbol
from loopid_tools.packing.features import IMPORTANCE
from loopid_tools.packing.grouping import Item, grouped, reachable
from loopid_tools.packing.scopes import Function
from loopid_tools.packing.writer import Writer, free_name

BYTES_PER_NODE = 1.5  # of bytecode, for each node of a syntax tree
MINOR = 0.03  # the importance of a lazy import, which few programs run, beside a public name's
CLASS_BYTES, FUNCTION_BYTES, NAME_BYTES = 150, 60, 24  # of heap for each, beyond that
LONGEST_INTERNED = 10  # a string this short is kept as a name
TRANSIENT_SHARE = 0.05  # of transient code's size that counts, for the room that it needs at first


@dataclass(frozen=True)
class Linked:
    """Modules are named within the package. `foreign` has those of `sizes` that are imported."""

    modules: dict[str, str]
    homes: dict[str, str]
    foreign: set[str]


def link(
    sources: Mapping[str, str], public: Mapping[str, str], sizes: Mapping[str, int], most: int
) -> Linked:
    """At most `most` files with the foreign ones, or as few as can be.

    `public` maps each name to its module in `sources`. `sizes` has the bytes of the package's
    foreign modules, such as machine code, which are imported as they are.
    """
    graph = Graph(constructors.with_set_up_outlined(sources, public))
    exports = {name: graph.resolve(module, name) for name, module in public.items()}
    exported = graph.binders(exports.values())
    needs = {each: set(graph.needs(each)) for each in graph.definitions}
    lazily = {each: graph.binders(each.lazy.values()) for each in graph.definitions}
    used = reachable(exported, lambda each: [*needs[each], *lazily[each]])
    kept = [each for each in graph.definitions if each in used]
    symbols = [*exports.values(), *(symbol for each in kept for symbol in each.symbols)]
    _check_defined(symbols, graph, sizes)
    foreign = {symbol.module for symbol in symbols} & sizes.keys()

    # A function that an object keeps would keep the whole of a transient file with it.
    passed_on = graph.binders(symbol for each in kept for symbol in each.passed_on)
    resident = reachable(
        [*exported, *filter(constructors.has_identity, kept)]
        + [
            d
            for d in passed_on
            if isinstance(d.node, Function) and not constructors.is_constructor(d)
        ],
        lambda each: [
            *itertools.filterfalse(constructors.is_constructor, needs[each]),
            *lazily[each],
        ],
    )

    # A foreign module is an item of its own kind, so that it counts once and is never merged.
    stand_ins = {module: Item(sizes[module], module) for module in sorted(foreign)}
    items = {
        each: Item(
            _size(each.node, each in resident), "resident" if each in resident else "transient"
        )
        for each in kept
    }
    for each, item in items.items():
        native = [stand_ins[s.module] for s in each.symbols if s.module in foreign]
        item.loads = native + [items[d] for d in needs[each] if not constructors.is_occasional(d)]
        item.imports = [items[d] for d in needs[each] if items[d].kind == item.kind]
        item.imports += (
            native if each in resident else [items[d] for d in graph.binders(each.early)]
        )

    minor = [*(d for each in kept for d in lazily[each]), *filter(constructors.is_occasional, kept)]
    roots = {items[each]: MINOR for each in minor}
    for name, symbol in exports.items():
        roots |= {items[each]: IMPORTANCE.get(name, 1) for each in graph.binders([symbol])}
    definition_of = {item: each for each, item in items.items()}
    groups = [
        [definition_of[item] for item in group]
        for group in grouped([*items.values(), *stand_ins.values()], roots, most)
        if group[0] in definition_of
    ]
    files = dict(_named(groups, resident))
    writer = Writer(graph, files, exports, resident)
    homes = {name: writer.homes[symbol] for name, symbol in exports.items()}
    return Linked({file: writer.module(file) for file in files}, homes, foreign)


def _check_defined(symbols: list[Symbol], graph: Graph, foreign: Mapping[str, int]) -> None:
    for symbol in symbols:
        module, name = symbol
        is_defined = module in foreign or graph.binders([symbol]) or hasattr(builtins, name)
        if module.split(".")[0] == PACKAGE and not is_defined:
            raise CommandError(f"the build cannot follow `from {module} import {name or '*'}`")


def _size(statement: ast.stmt, is_resident: bool = True) -> float:
    """About the heap that it takes. Names stay for good, even those of transient code."""
    nodes = list(ast.walk(statement))
    texts = [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
    names = {n.attr for n in nodes if isinstance(n, ast.Attribute)}
    names |= {n.arg for n in nodes if isinstance(n, ast.arg)}
    names |= {text for text in texts if len(text) <= LONGEST_INTERNED}
    code = BYTES_PER_NODE * len(nodes) + sum(map(len, texts))
    code += FUNCTION_BYTES * sum(isinstance(node, Function) for node in nodes)
    if isinstance(statement, ast.ClassDef):
        code += CLASS_BYTES + FUNCTION_BYTES * sum(
            isinstance(n, ast.Assign) for n in statement.body
        )
    return NAME_BYTES * len(names) + code * (1 if is_resident else TRANSIENT_SHARE)


def _named(
    groups: list[list[Definition]], resident: set[Definition]
) -> Iterator[tuple[str, list[Definition]]]:
    """A resident file is named for the source file that most of it came from."""
    taken: list[str] = []
    for group in groups:
        shares: Counter[str] = Counter()
        for each in group:
            shares[each.module.split(".")[-1].strip("_")] += int(_size(each.node))
        wanted = f"_{shares.most_common(1)[0][0]}" if group[0] in resident else constructors.FILE
        taken.append(free_name(wanted, taken))
        yield taken[-1], group
