"""The package as a graph: each top-level statement, and what it needs of the others."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from loopid_tools.errors import CommandError
from loopid_tools.packing.scopes import Mention, mentions
from loopid_tools.stripping import stripped

PACKAGE = "uloopid"


class Symbol(NamedTuple):
    """A global, by the module that defines it. With no name, it is that module itself."""

    module: str
    name: str


@dataclass(eq=False)
class Definition:
    """`lazy` has its imports inside functions, which load nothing until they run."""

    module: str
    node: ast.stmt
    globals: list[tuple[Mention, Symbol]] = field(default_factory=list)
    lazy: dict[ast.alias, Symbol] = field(default_factory=dict)

    @property
    def symbols(self) -> list[Symbol]:
        return [*(symbol for _, symbol in self.globals), *self.lazy.values()]

    @property
    def passed_on(self) -> set[Symbol]:
        """What it does more with than call."""
        called = {node.func for node in ast.walk(self.node) if isinstance(node, ast.Call)}
        uses = ((m.node, symbol) for m, symbol in self.globals if not m.binds)
        return {symbol for node, symbol in uses if node not in called}

    @property
    def early(self) -> set[Symbol]:
        """What it may name before any function of its own runs, as a default value does."""
        return {symbol for mention, symbol in self.globals if not mention.locals}


class Graph:
    """`definitions` are in an order in which they can run."""

    def __init__(self, sources: Mapping[str, str]) -> None:
        self.definitions: list[Definition] = []
        self.sources = sources
        self._imported: dict[Symbol, Symbol] = {}
        self._read: set[str] = set()
        for module in sorted(sources):
            self._add(module)
        self._binders: dict[Symbol, list[Definition]] = defaultdict(list)
        self._sharers: dict[Symbol, list[Definition]] = defaultdict(list)
        for definition in self.definitions:
            self._connect(definition)

    def resolve(self, module: str, name: str) -> Symbol:
        """Follows a name through imports to its definition."""
        symbol = Symbol(module, name)
        while symbol in self._imported:
            symbol = self._imported[symbol]
        return symbol

    def binders(self, symbols: Iterable[Symbol]) -> list[Definition]:
        return [each for symbol in symbols for each in self._binders.get(symbol, ())]

    def needs(self, definition: Definition) -> Iterator[Definition]:
        """What must be loaded with it."""
        for _, symbol in definition.globals:
            binders = self.binders([symbol])
            # An import copies a value, so all who use a variable must share its file.
            yield from self._sharers[symbol] if len(binders) > 1 else binders

    def lazy_needs(self, definition: Definition) -> list[Definition]:
        return self.binders(definition.lazy.values())

    def _add(self, module: str) -> None:
        if module in self._read or module not in self.sources:
            return
        self._read.add(module)
        for node in stripped(self.sources[module]).body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias, symbol in _imports(node):
                    self._add(symbol.module)
                    self._imported[Symbol(module, alias.asname or alias.name)] = symbol
            elif not isinstance(node, ast.Pass):
                self.definitions.append(Definition(module, node))

    def _connect(self, definition: Definition) -> None:
        for mention in mentions(definition.node):
            symbol = self.resolve(definition.module, mention.name)
            definition.globals.append((mention, symbol))
            self._sharers[symbol].append(definition)
            if mention.binds:
                self._binders[symbol].append(definition)
        if not any(mention.binds for mention, _ in definition.globals):
            raise CommandError(
                f"{definition.module}:{definition.node.lineno}: a top-level statement must define "
                "a name, or the build cannot tell which programs need it"
            )
        for node in ast.walk(definition.node):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(PACKAGE):
                definition.lazy |= {
                    alias: self.resolve(*symbol) for alias, symbol in _imports(node)
                }


def _imports(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[ast.alias, Symbol]]:
    for alias in node.names:
        if isinstance(node, ast.Import):
            yield alias, Symbol(alias.name, "")
        else:
            yield alias, Symbol(node.module or "", alias.name)
