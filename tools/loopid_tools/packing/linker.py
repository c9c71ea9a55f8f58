"""Rewrites the package's modules as a few flat ones, with only what the chosen names need."""

import ast
import builtins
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

MINOR = 0.03  # the importance of a lazy import, which few programs run, beside a public name's

# Rough costs in a 32-bit board's heap.
BYTES_PER_NODE = 1.5  # of bytecode, for each node of a syntax tree
CLASS_BYTES, FUNCTION_BYTES, NAME_BYTES = 150, 60, 24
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
    used = reachable(exported, lambda each: [*graph.needs(each), *graph.lazy_needs(each)])
    kept = [each for each in graph.definitions if each in used]
    symbols = [*exports.values(), *(symbol for each in kept for symbol in each.symbols)]
    _check_defined(symbols, graph, sizes)
    foreign = {module: sizes[module] for module in sorted({s.module for s in symbols} & {*sizes})}

    resident = constructors.resident(graph, kept, exported)
    importance = {target: MINOR for each in kept for target in graph.lazy_needs(each)}
    importance |= dict.fromkeys(filter(constructors.is_occasional, kept), MINOR)
    for name, symbol in exports.items():
        importance |= dict.fromkeys(graph.binders([symbol]), IMPORTANCE.get(name, 1))
    files = dict(_named(_groups(graph, kept, resident, foreign, importance, most), resident))
    writer = Writer(graph, files, exports, resident)
    homes = {name: writer.homes[symbol] for name, symbol in exports.items()}
    return Linked({file: writer.module(file) for file in files}, homes, set(foreign))


def _groups(
    graph: Graph,
    kept: list[Definition],
    resident: set[Definition],
    foreign: Mapping[str, int],
    importance: Mapping[Definition, float],
    most: int,
) -> list[list[Definition]]:
    # A foreign module is an item of its own kind, so that it counts once and is never merged.
    stand_ins = {module: Item(size, module) for module, size in foreign.items()}
    items = {}
    for each in kept:
        stays = each in resident
        items[each] = Item(_size(each.node, stays), "resident" if stays else "transient")
    for each, item in items.items():
        needs = set(graph.needs(each))
        native = [stand_ins[symbol.module] for symbol in each.symbols if symbol.module in foreign]
        early = [items[other] for other in graph.binders(each.early)]
        item.loads = native + [items[d] for d in needs if not constructors.is_occasional(d)]
        item.imports = [items[other] for other in needs if items[other].kind == item.kind]
        item.imports += native if each in resident else early
    roots = {items[each]: weight for each, weight in importance.items()}
    definition_of = {item: each for each, item in items.items()}
    return [
        [definition_of[item] for item in group]
        for group in grouped([*items.values(), *stand_ins.values()], roots, most)
        if group[0] in definition_of
    ]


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
        assigned = sum(isinstance(node, ast.Assign) for node in statement.body)
        code += CLASS_BYTES + FUNCTION_BYTES * assigned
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
