"""Statements of the subset, as LLVM blocks."""

import ast

from llvmlite import ir

from loopid_tools.compiler.expressions import Expressions
from loopid_tools.compiler.kinds import I32, Value
from loopid_tools.compiler.layout import Kind, Type, is_state
from loopid_tools.compiler.loops import sure_subscripts
from loopid_tools.compiler.places import Slot
from loopid_tools.compiler.signatures import SCALARS, SEQUENCES


class Statements:
    """Translates the body of one function."""

    def __init__(self, expressions: Expressions) -> None:
        self.expressions = expressions
        self.builder = expressions.builder
        self.refusal = expressions.refusal
        self.user = expressions.program.user_objects
        self._loops: list[dict[type[ast.stmt], ir.Block]] = []

    def function(self, node: ast.FunctionDef) -> None:
        build, signature = self.builder, self.expressions.signature
        body = build.append_basic_block()
        build.branch(body)
        build.position_at_end(body)
        parameters = signature.parameters.items()
        homes = iter(self.expressions.homes)
        for (name, kind), argument in zip(parameters, build.function.args, strict=False):
            home = next(homes) if is_state(kind) else 0
            self._assign_variable(name, Value(kind, argument, home), node)
        self._block(node.body)
        if signature.result is Kind.NONE:
            build.ret_void()
        elif _reachable(build.block):
            raise self.refusal(node, f"{node.name} can end without returning a value")
        else:
            build.unreachable()

    def _block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self._statement(statement)

    def _branch(self, statements: list[ast.stmt]) -> set[str]:
        """Translates what may not run, and returns the variables that are set at its end."""
        before = self.expressions.assigned.copy()
        self._block(statements)
        after, self.expressions.assigned = self.expressions.assigned, before
        return after

    def _statement(self, node: ast.stmt) -> None:
        expressions = self.expressions
        match node:
            case ast.Pass() | ast.Expr(ast.Constant(str())):
                pass
            case ast.Expr(ast.Call() as call):
                expressions.value(call)
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
                results = [expressions.value(source) for source in values]
                for target, value in zip(targets, results, strict=True):
                    self._assign(target, value)
            case ast.Assign([ast.Subscript() | ast.Attribute() as target], source):
                self._assign(target, self._unboxed(source) or expressions.value(source))
            case ast.Assign(targets, source):
                value = expressions.value(source)
                for target in targets:
                    self._assign(target, value)
            case ast.AnnAssign(target, _, ast.expr() as source):
                self._assign(target, expressions.value(source))
            case ast.AugAssign(ast.Subscript() | ast.Attribute() as target, op, operand):
                slot = self._number_in_state(target)
                new = expressions.binary(op, slot.load(), expressions.number(operand), node)
                slot.store(expressions.expect(new, slot.kind, node))
            case ast.AugAssign(target, op, operand):
                old = expressions.number(target)
                self._assign(target, expressions.binary(op, old, expressions.number(operand), node))
            case ast.If(test, body, orelse):
                with self.builder.if_else(expressions.condition(test)) as (then, otherwise):
                    with then:
                        first = self._branch(body)
                    with otherwise:
                        second = self._branch(orelse)
                expressions.assigned = first & second
            case ast.While(test, body, []):
                self._while_loop(test, body)
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), [_, *_] as bounds, []), _, []):
                self._range_loop(name, bounds, node)
            case ast.Break() | ast.Continue() if self._loops:
                self.builder.branch(self._loops[-1][type(node)])
                self._start_dead_code()
            case ast.Return():
                self._return(node)
            case _:
                first_line = ast.unparse(node).splitlines()[0]
                raise self.refusal(node, f"`{first_line}` is outside the kernel subset")

    def _unboxed(self, node: ast.expr) -> Value | None:
        """A user's number, as `float(sample)` or `float(samples[j])`; None for anything else.

        It may only be stored, since that alone rounds it to float32 when the kernel runs as Python.
        """
        expressions, build = self.expressions, self.builder
        match node:
            case ast.Call(ast.Name("float" | "reading" as word), [argument], []):
                none_is_nan = word == "reading"
            case _:
                return None
        match argument:
            case ast.Subscript(samples, index) if self._kind_of(samples) in SEQUENCES:
                operands = [expressions.value(samples).llvm, expressions.typed(index, Kind.INT)]
                bits = build.call(self.user.read(none_is_nan), [expressions.frame, *operands])
            case ast.Name() if self._kind_of(argument) in SCALARS:
                operands = [expressions.value(argument).llvm]
                bits = build.call(self.user.unbox(none_is_nan), [expressions.frame, *operands])
            case _:
                return None
        return Value(Kind.FLOAT, build.bitcast(bits, expressions.floats.type))

    def _kind_of(self, node: ast.expr) -> Type | None:
        variable = self.expressions.variables.get(node.id) if isinstance(node, ast.Name) else None
        return variable.kind if variable else None

    def _assign(self, target: ast.expr, value: Value) -> None:
        expressions, build = self.expressions, self.builder
        if isinstance(target, ast.Name):
            self._assign_variable(target.id, value, target)
        elif isinstance(target, ast.Subscript) and self._kind_of(target.value) is Kind.BUFFER:
            bits = build.bitcast(expressions.expect(value, Kind.FLOAT, target), I32)
            buffer = expressions.value(target.value).llvm
            index = expressions.typed(target.slice, Kind.INT)
            build.call(self.user.write, [expressions.frame, buffer, index, bits])
        else:
            slot = self._number_in_state(target)
            slot.store(expressions.expect(value, slot.kind, target))

    def _number_in_state(self, target: ast.expr) -> Slot:
        if isinstance(target, ast.Attribute | ast.Subscript):
            slot = self.expressions.part(target)
            if isinstance(slot, Slot):
                return slot
        raise self.refusal(target, f"`{ast.unparse(target)}` cannot be assigned to")

    def _assign_variable(self, name: str, value: Value, node: ast.AST) -> None:
        variables = self.expressions.variables
        if value.kind is Kind.NONE:
            raise self.refusal(node, f"there is no value to assign to {name}")
        if name not in variables:
            variables[name] = Value(value.kind, self._slot(value.llvm.type), value.home)
        slot = variables[name]
        self.builder.store(self.expressions.like(slot, value, node), slot.llvm)
        self.expressions.assigned.add(name)

    def _slot(self, llvm_type: ir.Type) -> ir.Value:
        with self.builder.goto_entry_block():
            slot = self.builder.alloca(llvm_type)
            # Where Python would find the variable unbound, LLVM must not find it undefined.
            self.builder.store(ir.Constant(llvm_type, None), slot)
        return slot

    def _while_loop(self, test: ast.expr, body: list[ast.stmt]) -> None:
        build = self.builder
        head = build.start_loop()
        inside, done = build.append_basic_block(), build.append_basic_block()
        truth = self.expressions.condition(test)
        if isinstance(truth, ir.Constant) and truth.constant:
            build.branch(inside)
        else:
            build.cbranch(truth, inside, done)
        build.position_at_end(inside)
        self._loop_body(body, head, done)
        build.position_at_end(done)

    def _range_loop(self, name: str, bounds: list[ast.expr], node: ast.For) -> None:
        build, expressions = self.builder, self.expressions
        given = [expressions.typed(bound, Kind.INT) for bound in bounds]
        if len(given) > 3:
            raise self.refusal(node, "range takes at most three arguments")
        if len(given) == 1 and self._copied_from_user(node, given[0]):
            return
        start, stop, step = [I32(0), *given, I32(1)] if len(given) == 1 else [*given, I32(1)][:3]
        direction = step.constant if isinstance(step, ir.Constant) else 0

        def remains(index: ir.Value) -> ir.Value:
            ways = [
                build.and_(build.icmp_signed(a, step, I32(0)), build.icmp_signed(b, index, stop))
                for a, b in ("><", "<>")
            ]
            return build.or_(*ways)

        # The indices run from `low` up to `high`, which a loop that runs down includes.
        ends = [ast.Constant(0), *bounds] if len(given) == 1 else bounds
        low, high = start, stop
        if direction < 0:
            low, high = build.add(stop, I32(1)), start
            ends = [ast.BinOp(bounds[1], ast.Add(), ast.Constant(1))]
        low_fits = expressions.homes_reaching(ends[0])
        counter, guard = self._slot(I32), build.block
        inside, onward, done = (build.append_basic_block() for _ in range(3))

        homes: set[int] = set()
        if abs(direction) == 1:
            expressions.ranges |= dict.fromkeys(sure_subscripts(node), homes)
        build.position_at_end(inside)
        self._assign_variable(name, Value(Kind.INT, build.load(counter)), node)
        self._loop_body(node.body, onward, done)
        expressions.checked -= {(name, home) for home in homes}
        build.position_at_end(onward)
        following = build.add(build.load(counter), step, flags=["nsw"] * (abs(direction) == 1))
        build.store(following, counter)
        build.cbranch(remains(following), inside, done)

        # Only now is it known which arrays the body indexes. Where even an empty range must pass
        # the check, it comes first, and so serves the loops that follow too.
        build.position_at_end(guard)
        build.store(start, counter)
        for home in homes & low_fits:
            expressions.places.check_end(home, high, direction < 0)
        with build.if_then(build.not_(remains(start))):
            build.branch(done)
        for home in homes - low_fits:
            expressions.places.check_index(home, low)
            expressions.places.check_end(home, high, direction < 0)
        build.branch(inside)
        build.position_at_end(done)

    def _copied_from_user(self, loop: ast.For, count: ir.Value) -> bool:
        """If the loop is `for i in range(count): v[i] = float(x[i])`, makes it one call."""
        expressions = self.expressions
        match loop.body:
            case [ast.Assign([ast.Subscript(ast.Name() as v)], ast.Call(_, [ast.Subscript(x)]))]:
                i = ast.unparse(loop.target)
                text = f"{v.id}[{i}] = float({ast.unparse(x)}[{i}])"
            case _:
                return False
        kinds_fit = self._kind_of(v) is Kind.VECTOR and self._kind_of(x) in SEQUENCES
        if not (kinds_fit and ast.unparse(loop.body[0]) == text):
            return False
        vector = expressions.value(v)
        expressions.places.check_end(vector.home, count, False)
        arguments = [expressions.frame, expressions.value(x).llvm, count, vector.llvm]
        with self.builder.if_then(self.builder.icmp_signed(">", count, I32(0))):
            self.builder.call(self.user.read_all, arguments)
            self._assign_variable(i, Value(Kind.INT, self.builder.sub(count, I32(1))), loop)
        return True

    def _loop_body(self, body: list[ast.stmt], onward: ir.Block, done: ir.Block) -> None:
        self._loops.append({ast.Continue: onward, ast.Break: done})
        self._branch(body)
        self._loops.pop()
        self.builder.branch(onward)

    def _return(self, node: ast.Return) -> None:
        result = self.expressions.signature.result
        if node.value is not None and result is not Kind.NONE:
            self.builder.ret(self.expressions.typed(node.value, result))
        elif node.value is None and result is Kind.NONE:
            self.builder.ret_void()
        else:
            raise self.refusal(node, f"the function is annotated to return {result.value}")
        self._start_dead_code()

    def _start_dead_code(self) -> None:
        self.expressions.assigned = set(self.expressions.local_names)
        self.builder.position_at_end(self.builder.append_basic_block())


def _reachable(block: ir.Block) -> bool:
    seen, waiting = set(), [block.function.entry_basic_block]
    while waiting:
        current = waiting.pop()
        if current not in seen:
            seen.add(current)
            operands = current.terminator.operands if current.is_terminated else []
            waiting += [operand for operand in operands if isinstance(operand, ir.Block)]
    return block in seen
