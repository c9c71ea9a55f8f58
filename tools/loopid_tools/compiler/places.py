"""Addresses in a packed array, each one shown to lie inside it.

Nothing in the array is trusted, since Python code and saved data can write any word of it. An
entry checks that its record's fields fit, and keeps the array's bounds on its own stack, as a
*home*. After that two checks suffice: a vector or a row starts at least the reach before the
array's end, and an index is below the reach. All vectors share that bound, so `x[i]` and `d[i]`
share one check, and a loop needs only its ends checked.
"""

from collections.abc import Callable

from llvmlite import ir

from loopid_tools.compiler import layout
from loopid_tools.compiler.kinds import I1, I32, Value
from loopid_tools.compiler.layout import VECTORS, Field, Kind, Record
from loopid_tools.compiler.words import Home, Words

PLACE = I32.as_pointer()
ELEMENTS = {Kind.VECTOR: Kind.FLOAT, Kind.INTEGERS: Kind.INT}


class Slot:
    """A number in the array. Slots of different names never overlap, which LLVM is told."""

    def __init__(self, places: "Places", kind: Kind, address: ir.Value, name: str) -> None:
        self.kind = kind
        self._build = places.build
        stored = places.float_type if kind is Kind.FLOAT else I32
        self._address = self._build.bitcast(address, stored.as_pointer())
        self._tag = _alias_tag(self._build.module, name)

    def load(self) -> Value:
        word = self._build.load(self._address)
        word.set_metadata("tbaa", self._tag)
        if self.kind is Kind.BOOL:
            return Value(Kind.BOOL, self._build.icmp_unsigned("!=", word, I32(0)))
        return Value(self.kind, word)

    def store(self, value: ir.Value) -> None:
        if value.type == I1:
            # With no tag, a flag is written in program order, so an interrupt can rely on it.
            self._build.store(self._build.zext(value, I32), self._address)
        else:
            self._build.store(value, self._address).set_metadata("tbaa", self._tag)


class Places:
    """Finds the fields, rows and elements that one function uses."""

    def __init__(
        self,
        build: Words,
        homes: list[ir.Value],
        float_type: ir.Type,
        trap: Callable[[], ir.Function],
    ) -> None:
        self.build = build
        self.homes = homes
        self.float_type = float_type
        self._trap = trap
        self._failure: ir.Block | None = None

    def field(self, owner: Value, field: Field) -> Value | Slot:
        assert isinstance(owner.kind, Record)
        place = Value(field.kind, self._word(owner, field.offset), owner.home)
        if field.kind in layout.NUMBERS:
            assert isinstance(field.kind, Kind)
            return Slot(self, field.kind, place.llvm, f"{owner.kind.value}.{field.position}")
        if field.kind in VECTORS:
            return self._vector(field.kind, owner.home, self.shape(place, layout.START))
        return place

    def shape(self, place: Value, word: int) -> ir.Value:
        """A word that packing wrote, at an offset from a record or from a table's field."""
        return Slot(self, Kind.INT, self._word(place, word), "shape").load().llvm

    def row(self, table: Value, i: ir.Value) -> Value:
        build, stride = self.build, self.shape(table, layout.STRIDE)
        if table.kind is Kind.MATRIX:
            skipped = build.mul(i, stride)
        else:
            skipped = build.ashr(build.mul(i, build.sub(stride, i)), I32(1))
        start = build.add(self.shape(table, layout.START), skipped)
        return self._vector(Kind.VECTOR, table.home, start)

    def element(self, vector: Value, index: ir.Value, is_checked: bool) -> Slot:
        assert isinstance(vector.kind, Kind)
        if not is_checked:
            self.check_index(vector.home, index)
        address = self.build.gep(vector.llvm, [index], inbounds=True)
        return Slot(self, ELEMENTS[vector.kind], address, vector.kind.value)

    def check_index(self, home: int, index: ir.Value) -> None:
        self._require(self.build.icmp_unsigned("<", index, self._limit(home, Home.REACH)))

    def check_end(self, home: int, end: ir.Value, is_included: bool) -> None:
        """For a range of indices that is known not to start below 0."""
        relation = "<" if is_included else "<="
        self._require(self.build.icmp_signed(relation, end, self._limit(home, Home.REACH)))

    def _word(self, place: Value, offset: int) -> ir.Value:
        return self.build.gep(place.llvm, [I32(offset)], inbounds=True)

    def _vector(self, kind: layout.Type, home: int, start: ir.Value) -> Value:
        self._require(self.build.icmp_unsigned("<", start, self._limit(home, Home.STARTS)))
        items = self.build.load(self.build.address(self._bound(home, Home.ITEMS), 0, PLACE))
        return Value(kind, self.build.gep(items, [start], inbounds=True), home)

    def _bound(self, home: int, word: Home) -> ir.Value:
        return self.build.address(self.homes[home], word)

    def _limit(self, home: int, word: Home) -> ir.Value:
        return self.build.trunc(self.build.load(self._bound(home, word)), I32)

    def _require(self, truth: ir.Value) -> None:
        build = self.build
        if self._failure is None:
            self._failure = build.append_basic_block()
            with build.goto_block(self._failure):
                build.call(self._trap(), [self.homes[0]])
                build.unreachable()
        onward = build.append_basic_block()
        build.cbranch(truth, onward, self._failure)
        build.position_at_end(onward)


def _alias_tag(module: ir.Module, name: str) -> ir.Value:
    zero = ir.IntType(64)(0)
    kind = module.add_metadata([name, module.add_metadata(["state"]), zero])
    return module.add_metadata([kind, kind, zero])
