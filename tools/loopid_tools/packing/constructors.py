"""Code that only makes objects is *transient*: a board unloads it when the object is made.

That is each public class's set-up methods, the function that a record's class has become, and all
that they alone need. The rest of the package calls them through on_board/transient.py.
"""

import ast
from collections.abc import Collection, Mapping

from loopid_tools.packing.definitions import Definition

FILE = "_new"  # starts the name of each transient file
SET_UP = ("__init__", "restore", "start_from")  # too rare for a second import to matter


def with_set_up_outlined(sources: Mapping[str, str], public: Collection[str]) -> dict[str, str]:
    """Those methods of each public class and each base, as functions beside their class."""
    trees = {module: ast.parse(text) for module, text in sources.items()}
    classes = [
        (tree, node)
        for tree in trees.values()
        for node in tree.body
        if isinstance(node, ast.ClassDef)
    ]
    bases = {ast.unparse(base) for _, node in classes for base in node.bases}
    for tree, node in classes:
        for index, method in enumerate(node.body if node.name in {*public, *bases} else []):
            if isinstance(method, ast.FunctionDef) and method.name in SET_UP:
                name = f"{node.name.lstrip('_')}_{method.name.strip('_')}"
                node.body[index] = ast.parse(f"{method.name} = {name}").body[0]
                method.name = name
                for call in ast.walk(method):
                    if isinstance(call, ast.Call) and ast.unparse(call) == "super()":
                        call.args = [ast.Name(node.name), ast.Name(method.args.args[0].arg)]
                tree.body.insert(tree.body.index(node), method)
    return {module: ast.unparse(tree) for module, tree in trees.items()}


def is_constructor(definition: Definition) -> bool:
    node = definition.node
    return isinstance(node, ast.FunctionDef) and node.name.lstrip("_")[:1].isupper()


def is_outlined(definition: Definition) -> bool:
    """Whether it was a method, whose parameters users name."""
    return is_constructor(definition) and "_" in getattr(definition.node, "name", "")[1:]


def has_identity(definition: Definition) -> bool:
    """Whether a second copy would differ from the first, as that of a class or a list does."""
    match definition.node:
        case ast.FunctionDef() | ast.Assign(value=ast.Constant()):
            return False
    return True
