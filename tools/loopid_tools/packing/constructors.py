"""Code that only makes objects is *transient*: a board unloads it when the object is made.

That is each public class's set-up methods, the function that a record's class has become, and all
that they alone need. The rest of the package calls them through on_board/transient.py.
"""

import ast
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import filterfalse

from loopid_tools.packing.definitions import Definition, Graph
from loopid_tools.packing.grouping import reachable

FILE = "_new"  # starts the name of each transient file
OCCASIONAL = ("save", "restore", "start_from")
SET_UP = ("__init__", "reset", *OCCASIONAL)  # too rare for an import at each call to matter


def with_set_up_outlined(sources: Mapping[str, str], public: Collection[str]) -> dict[str, str]:
    """Those methods of each public class and each base, as functions beside their class."""
    trees = {module: ast.parse(text) for module, text in sources.items()}
    classes = [
        (tree, node)
        for tree in trees.values()
        for node in tree.body
        if isinstance(node, ast.ClassDef)
    ]
    wanted = {*public, *(ast.unparse(base) for _, node in classes for base in node.bases)}
    methods = {
        method: (tree, owner)
        for tree, owner in classes
        for method in owner.body
        if owner.name in wanted and isinstance(method, ast.FunctionDef)
    }
    for method in _set_up_methods(list(methods), trees.values()):
        tree, owner = methods[method]
        name = f"{owner.name.lstrip('_')}_{method.name.strip('_')}"
        owner.body[owner.body.index(method)] = ast.parse(f"{method.name} = {name}").body[0]
        method.name = name
        for call in ast.walk(method):
            if isinstance(call, ast.Call) and ast.unparse(call.func) == "super":
                call.args = [ast.Name(owner.name), ast.Name(method.args.args[0].arg)]
        tree.body.insert(tree.body.index(owner), method)
    return {module: ast.unparse(tree) for module, tree in trees.items()}


def _set_up_methods(
    methods: list[ast.FunctionDef], trees: Iterable[ast.AST]
) -> list[ast.FunctionDef]:
    """Those named in SET_UP, and the private ones that they alone call."""

    def attributes(within: Iterable[ast.AST]) -> Counter[str]:
        nodes = (node for each in within for node in ast.walk(each))
        return Counter(node.attr for node in nodes if isinstance(node, ast.Attribute))

    everywhere, names = attributes(trees), set(SET_UP)
    while True:
        found = [each for each in methods if each.name in names and not each.decorator_list]
        calls = attributes(found)
        private = {name for name in calls if name[0] == "_" and calls[name] == everywhere[name]}
        if private <= names:
            return found
        names |= private


def resident(graph: Graph, kept: list[Definition], exported: list[Definition]) -> set[Definition]:
    """Those of `kept` that stay loaded; the rest are transient."""
    # A function that an object keeps would keep the whole of a transient file with it.
    passed_on = graph.binders(symbol for each in kept for symbol in each.passed_on)
    functions = [each for each in passed_on if isinstance(each.node, ast.FunctionDef)]
    starts = [*exported, *filter(_has_identity, kept), *filterfalse(is_constructor, functions)]
    return reachable(
        starts,
        lambda each: [*filterfalse(is_constructor, graph.needs(each)), *graph.lazy_needs(each)],
    )


def is_constructor(definition: Definition) -> bool:
    node = definition.node
    return isinstance(node, ast.FunctionDef) and node.name.lstrip("_")[:1].isupper()


def is_outlined(definition: Definition) -> bool:
    """Whether it was a method, whose parameters users name."""
    return is_constructor(definition) and "_" in getattr(definition.node, "name", "")[1:]


def is_occasional(definition: Definition) -> bool:
    """Whether it is a set-up method that most programs never call."""
    return is_outlined(definition) and getattr(definition.node, "name", "").endswith(OCCASIONAL)


def _has_identity(definition: Definition) -> bool:
    """Whether a second copy would differ from the first, as that of a class or a list does."""
    match definition.node:
        case ast.FunctionDef():
            return any(isinstance(node, ast.Global) for node in ast.walk(definition.node))
        case ast.ClassDef(name):
            return not name.startswith("_")  # a private one is a passing helper
        case ast.Assign(value=ast.Constant()):
            return False
    return True
