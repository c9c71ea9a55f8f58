"""The text of each linked file: its imports, and its definitions under their new names."""

import ast
import itertools
from collections import defaultdict
from collections.abc import Collection, Mapping
from string import ascii_letters, digits

from loopid_tools.packing.constructors import is_outlined
from loopid_tools.packing.definitions import PACKAGE, Definition, Graph, Symbol
from loopid_tools.packing.slimming import rename_parameters
from loopid_tools.stripping import board_text

TRANSIENT = Symbol(PACKAGE, "_transient")
SHORT_NAMES = [
    *ascii_letters,
    *(letter + digit for letter in ascii_letters for digit in digits),
]


def free_name(wanted: str, taken: Collection[str]) -> str:
    numbered = (f"{wanted}{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain([wanted], numbered) if name not in taken)


class Writer:
    def __init__(
        self,
        graph: Graph,
        files: Mapping[str, list[Definition]],
        exports: Mapping[str, Symbol],
        resident: Collection[Definition],
    ) -> None:
        self._files, self._resident = files, resident
        file_of = {each: file for file, group in files.items() for each in group}
        binders = {symbol: graph.binders([symbol]) for each in file_of for symbol in each.symbols}
        self.homes = {symbol: file_of[found[0]] for symbol, found in binders.items() if found}
        self._transient = {s for s, found in binders.items() if found and found[0] not in resident}
        self._builtins = {s for s in binders if s.module in graph.sources and s not in self.homes}
        self._public = {*graph.binders(exports.values()), *filter(is_outlined, file_of)}
        nodes = (node for each in file_of for node in ast.walk(each.node))
        self._keywords = {node.arg for node in nodes if isinstance(node, ast.keyword) and node.arg}
        self._names = self._choose_names(exports)

    def module(self, file: str) -> str:
        wanted: dict[Symbol, str] = {}
        statements = []
        for definition in self._files[file]:
            imports = self._rename_globals(definition, file)
            node = _LazyImports(self, definition).visit(definition.node)
            rename_parameters(node, definition in self._public, self._keywords)
            if definition not in self._resident:
                # Each takes what stays in memory for itself, so that many can share a file.
                early = definition.early
                lasting = {s: imports[s] for s in imports if self._lasts(s) and s not in early}
                imports = {s: name for s, name in imports.items() if s not in lasting}
                if lasting:
                    node.body[:0] = ast.parse("\n".join(self.imports(lasting))).body
            wanted |= imports
            statements.append(board_text(node))
        return "\n".join([*self.imports(wanted), *statements]) + "\n"

    def _lasts(self, symbol: Symbol) -> bool:
        return symbol.module.startswith(PACKAGE) and symbol not in self._transient

    def _rename_globals(self, definition: Definition, file: str) -> dict[Symbol, str]:
        """Returns those that it must import."""
        imports = {}
        for mention, symbol in definition.globals:
            name = self._names[symbol]
            if definition in self._resident and symbol in self._transient:
                name = f"{TRANSIENT.name}({self.homes[symbol]!r}, {name!r})"
                imports[TRANSIENT] = TRANSIENT.name
            elif self.homes.get(symbol) != file and symbol not in self._builtins:
                imports[symbol] = name
            mention.rename(name)
        return imports

    def imports(self, wanted: Mapping[Symbol, str]) -> list[str]:
        """Statements that bind each symbol to the name given."""
        lines, by_origin = [], defaultdict(list)
        for symbol, local in wanted.items():
            if symbol in self.homes:
                origin, name = "." + self.homes[symbol], self._names[symbol]
            else:
                origin, name = symbol.module.removeprefix(PACKAGE) or ".", symbol.name
            if name:
                by_origin[origin].append(f"{name} as {local}")
            else:
                lines.append(f"import {origin} as {local}")
        return lines + [f"from {at} import {', '.join(names)}" for at, names in by_origin.items()]

    def _choose_names(self, exports: Mapping[str, Symbol]) -> dict[Symbol, str]:
        """One name for each symbol, which nothing hides in any file that has it.

        Each distinct name costs heap for good, so all the files share a few short ones. Classes
        keep theirs, which messages show, and so does whatever other code has named.
        """
        hidden: dict[Symbol, set[str]] = defaultdict(set)
        neighbours: dict[Symbol, set[Symbol]] = defaultdict(set)
        named = set()
        for group in self._files.values():
            together = {symbol for each in group for _, symbol in each.globals} | {TRANSIENT}
            for mention, symbol in (pair for each in group for pair in each.globals):
                hidden[symbol] |= mention.locals
                neighbours[symbol] |= together
                if isinstance(mention.node, ast.ClassDef) or symbol not in self.homes:
                    named.add(symbol)
        names = {symbol: symbol.name for symbol in [*self._builtins, TRANSIENT]}
        names |= {symbol: name for name, symbol in exports.items()}
        for symbol in neighbours:
            if symbol not in names:
                taken = hidden[symbol] | {names[s] for s in neighbours[symbol] if s in names}
                if symbol in named:
                    names[symbol] = free_name(symbol.name or symbol.module, taken)
                else:
                    names[symbol] = next(name for name in SHORT_NAMES if name not in taken)
        return names


class _LazyImports(ast.NodeTransformer):
    def __init__(self, writer: Writer, definition: Definition) -> None:
        self._writer, self._lazy = writer, definition.lazy

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.stmt | list[ast.stmt]:
        if node.names[0] not in self._lazy:
            return node
        wanted = {self._lazy[alias]: alias.asname or alias.name for alias in node.names}
        return ast.parse("\n".join(self._writer.imports(wanted))).body
