"""Records, and where each field lies once a record is packed into an array of 32-bit words.

Word 0 is the *reach*: the length of the longest vector or row. The root record's fields follow,
with nested records in line, and then the elements. A vector's field holds (start, length); a
matrix's or a triangle's holds (start, stride, rows). on_board/records.py does the packing.
"""

import ast
from dataclasses import dataclass
from enum import Enum
from functools import cache

from loopid_tools.compiler.source import Class, Module, Number


class Kind(Enum):
    """The types of the subset. Each value is the annotation that asks for it."""

    BOOL = "bool"
    INT = "int"
    FLOAT = "float"
    VECTOR = "Vector"
    INTEGERS = "Integers"
    MATRIX = "Matrix"
    TRIANGLE = "Triangle"
    SAMPLE = "Sample"
    SAMPLES = "Samples"
    SIGNAL = "Signal"
    BUFFER = "Buffer"
    NONE = "None"


NUMBERS = (Kind.BOOL, Kind.INT, Kind.FLOAT)
VECTORS = (Kind.VECTOR, Kind.INTEGERS)
TABLES = (Kind.MATRIX, Kind.TRIANGLE)

REACH, ROOT = 0, 1  # words of the array
START, LENGTH = 0, 1  # words of a vector's field
STRIDE, ROWS = 1, 2  # and of a table's, after its start

# A letter for each word of a field, as the board's code knows them.
LETTERS = {
    Kind.BOOL: "b",
    Kind.INT: "i",
    Kind.FLOAT: "f",
    Kind.VECTOR: "V-",
    Kind.INTEGERS: "I-",
    Kind.MATRIX: "M--",
    Kind.TRIANGLE: "T--",
}


@dataclass(frozen=True)
class Field:
    kind: "Type"
    position: int  # among the record's fields
    offset: int  # in words
    default: Number | None


@dataclass(frozen=True, eq=False)
class Record:
    source: Class
    fields: dict[str, Field]
    letters: str

    @property
    def value(self) -> str:
        """The annotation that asks for it, as for a Kind."""
        return self.source.node.name

    def field(self, node: ast.Attribute, module: Module) -> Field:
        if node.attr not in self.fields:
            raise module.refusal(node, f"{self.value} has no field {node.attr}")
        return self.fields[node.attr]


Type = Kind | Record


def is_state(kind: Type) -> bool:
    """Whether a value of this type is a place in a packed array."""
    return isinstance(kind, Record) or kind in (*VECTORS, *TABLES)


def annotated(annotation: ast.expr | None, module: Module) -> Kind | Class | None:
    text = ast.unparse(annotation).strip("'") if annotation else ""
    meaning = module.imported(text)
    return meaning if isinstance(meaning, Class) else {k.value: k for k in Kind}.get(text)


@cache
def record(source: Class) -> Record:
    module, node = source.module, source.node
    if node.bases or node.decorator_list:
        raise module.refusal(node, "a record has no base class and no decorator")
    fields: dict[str, Field] = {}
    letters = ""
    for statement in node.body:
        match statement:
            case ast.AnnAssign(ast.Name(name), annotation, value) if name not in fields:
                kind = _field_type(annotation, source)
                default = module.constant(value) if value else None
                if value and not (isinstance(kind, Kind) and type(default).__name__ == kind.value):
                    reason = "a default is a constant float, int or bool, of the field's own type"
                    raise module.refusal(statement, reason)
                fields[name] = Field(kind, len(fields), len(letters), default)
                letters += kind.letters if isinstance(kind, Record) else LETTERS[kind]
            case ast.Expr(ast.Constant(str())) | ast.FunctionDef("__init__"):
                pass
            case _:
                reason = "a record holds only annotated fields, each once, and __init__"
                raise module.refusal(statement, reason)
    return Record(source, fields, letters)


def _field_type(annotation: ast.expr, owner: Class) -> Type:
    kind = annotated(annotation, owner.module)
    if isinstance(kind, Class):
        try:
            return record(kind)
        except RecursionError:
            raise owner.module.refusal(annotation, "a record cannot contain itself") from None
    if kind not in LETTERS:
        names = ", ".join(kind.value for kind in LETTERS)
        raise owner.module.refusal(annotation, f"a field is a record or one of {names}")
    return kind
