"""IEEE 754 single precision on 32-bit integers, for cores without an FPU.

A float is its bit pattern as a signed int. Results round to nearest, ties to even, subnormals
included. Nothing here needs more than a Cortex-M0 has; where a core has more, `primitives` replaces
the last functions. Unlike a kernel, this relies on ints wrapping at 32 bits, so it is tested
compiled.

Functions with a leading underscore are inlined, and the others never are: that keeps rare cases
out of the way of common ones.
"""

SIGN = -0x80000000
MAGNITUDE = 0x7FFFFFFF
INFINITY = 0x7F800000
NAN = 0x7FC00000
POINT = 23  # bits of fraction
ONE = 1 << POINT  # the significand's hidden bit; added to a float, it raises the exponent by one
FRACTION = ONE - 1
HEAD = ~FRACTION  # the sign and the exponent
BIAS = 127
SPECIAL = 255  # the exponent of infinities and NaNs

REACH = POINT + 2  # a term whose exponent is further than this below another's cannot change it

# For `rounded`, a significand has GUARD more bits; the lowest is set if any below it were.
GUARD = 6
WIDE_POINT = POINT + GUARD

PRECISE = POINT + 1  # bits of a significand
DIGIT_BITS = PRECISE // 3  # of a quotient, at each step


def add(a: int, b: int) -> int:
    """Adds b's significand straight to a's bits, which is right unless the exponent changes."""
    exponent = _exponent(b)
    shift = _exponent(a) - exponent
    if not 0 <= shift <= REACH:
        if shift > 0:
            return a
        if shift < -REACH:
            return b
        _branch()
        a, b = b, a
        shift = -shift
    if not 2 * REACH <= exponent < SPECIAL - 1 - REACH:
        return add_unusual(a, b)
    term = _significand(b) * ((a ^ b) >> 31 | 1)  # negative where the signs differ
    total = a + (term >> (shift & 31))
    rest = term + term << 31 - shift  # what was shifted out, as a fraction of the last place
    if (total ^ a) >> POINT:
        head = a & HEAD
        total -= head
        if term > 0:  # in the next exponent, a place is worth twice as much
            rest = total << 31 | rest >> 1 & MAGNITUDE
            total = total + ONE >> 1
        else:
            total += total + (rest < 0)
            rest += rest
            if total < -ONE:
                return cancelled(head - 2 * ONE, total + 2 * ONE)
        total += head
    total += rest < 0
    if rest == SIGN:  # a tie
        _branch()
        return total & ~1
    return total


def cancelled(head: int, significand: int) -> int:
    """The exact difference of close terms, whose significand is short and may be negative."""
    if significand == 0:
        return 0
    shift = _leading_zeros(abs(significand)) - (31 - POINT)
    return (head ^ significand & SIGN) - (shift << POINT) + (abs(significand) << shift)


def add_unusual(a: int, b: int) -> int:
    """At either end of the range."""
    if a & MAGNITUDE < b & MAGNITUDE:
        a, b = b, a
    if _exponent(a) == SPECIAL:
        return NAN if a ^ b == SIGN else a
    if a ^ b == SIGN:
        return 0
    if b & MAGNITUDE == 0:
        return a
    x = normalized(a)
    y = normalized(b)
    smaller = _shifted_sticky(_significand(y) << GUARD - 1, min((x >> POINT) - (y >> POINT), 31))
    total = (_significand(x) << GUARD - 1) + (-smaller if a ^ b < 0 else smaller)
    return rounded(a, (x >> POINT) + 1, total)


def multiply(a: int, b: int) -> int:
    # Modulo 256, this adds 64 to each exponent. If both then have their top bit and one is below
    # 252, they were at least 64 and add up to at most 378: the product stays within the range.
    head_a = (a >> POINT) + 64
    head_b = (b >> POINT) - 192
    if (head_a & head_b) << 24 >> 24 >= 252 - 256:
        return multiply_unusual(a, b)
    head = head_a + head_b  # less BIAS, and one for the hidden bit; the signs add modulo 2
    product = _product(a, b)
    if product < 0:
        product += 0x80
        result = (head + 1 << POINT) + (product >> 8 & 2 * ONE - 1)
        if product << 24:
            return result
    else:
        product += 0x40
        result = (head << POINT) + (product >> 7 & 4 * ONE - 1)
        if product << 25:
            return result
    _branch()
    return result if a * b << 16 else result & ~1  # a tie, unless the product has lower bits


def multiply_unusual(a: int, b: int) -> int:
    sign = a ^ b
    large = max(a & MAGNITUDE, b & MAGNITUDE)
    small = min(a & MAGNITUDE, b & MAGNITUDE)
    if large >= INFINITY:
        return NAN if small == 0 else sign & SIGN | large
    if small == 0:
        return sign & SIGN
    small = normalized(small)  # were both subnormal, the product would round to zero all the same
    product = _product(large, small) >> 3 & (1 << WIDE_POINT) - 1
    exponent = (large >> POINT) + (small >> POINT) - BIAS + 2
    return rounded(sign, exponent, product | (large * small << 13 != 0))


def divide(a: int, b: int) -> int:
    sign = a ^ b
    a &= MAGNITUDE
    b &= MAGNITUDE
    if not (ONE <= a < INFINITY and ONE <= b < INFINITY):
        if a > INFINITY or b > INFINITY:
            return NAN
        if a == INFINITY or b == 0:
            return NAN if a == b else sign & SIGN | INFINITY
        if a == 0 or b == INFINITY:
            return sign & SIGN
        a = normalized(a)
        b = normalized(b)
    exponent = (a >> POINT) - (b >> POINT) + BIAS
    x = _significand(a)
    y = _significand(b)
    if x < y:
        _branch()
        x += x
        exponent -= 1
    quotient = _quotient(x, y)
    if 0 < exponent < SPECIAL:
        return sign & SIGN | (exponent - 1 << POINT) + (quotient + 1 >> 1)  # never a tie
    return rounded(sign, exponent, quotient << GUARD - 1 | (quotient * y != x << PRECISE))


def order(a: int, b: int) -> int:
    """Negative if a < b, zero if a == b, and otherwise positive."""
    if a | b < 0:
        if a & MAGNITUDE > INFINITY or b & MAGNITUDE > INFINITY:
            return 1
        if a & b < 0:
            return b - a
        return a | 1 if (a | b) & MAGNITUDE else 0
    return a - b if b <= INFINITY else 1


def _below(a: int, limit: int) -> bool:
    """a < limit, in a step or two where the limit is a constant, which may not be a NaN."""
    if limit > 0:
        return a < limit and not INFINITY | SIGN < a < 0
    return limit | SIGN < a <= INFINITY | SIGN


def from_int(i: int) -> int:
    if i == 0:
        return 0
    # The most negative int has no 32-bit magnitude, but its neighbour rounds to the same float.
    whole = abs(max(i, -MAGNITUDE))
    shift = _leading_zeros(whole) - 1
    whole <<= shift
    return rounded(i, BIAS + WIDE_POINT + 1 - shift, whole >> 1 | whole & 1)


def to_int(a: int) -> int:
    """Truncate. As on an FPU, what is out of range saturates and NaN gives 0."""
    exponent = _exponent(a) - BIAS
    if exponent < 0 or a & MAGNITUDE > INFINITY:
        return 0
    if exponent > 30:
        return SIGN if a < 0 else MAGNITUDE
    whole = _significand(a) << (30 - POINT) >> (30 - exponent)
    return -whole if a < 0 else whole


def normalized(a: int) -> int:
    """The nonzero magnitude with its hidden bit: a subnormal's exponent falls to zero or below."""
    x = a & MAGNITUDE
    lowered = 0
    while x >> POINT == 0:
        x += x
        lowered += 1
    return x - (lowered << POINT)


def rounded(sign: int, exponent: int, significand: int) -> int:
    """The float nearest significand * 2**(exponent - BIAS - WIDE_POINT), signed as `sign`."""
    while significand >> WIDE_POINT == 0:
        significand += significand
        exponent -= 1
    if exponent >= SPECIAL:
        return sign & SIGN | INFINITY
    if exponent < 1:
        significand = _shifted_sticky(significand, min(1 - exponent, 31))
        exponent = 1
    nearest = significand + (1 << GUARD - 1) - 1 + (significand >> GUARD & 1) >> GUARD
    return sign & SIGN | (exponent - 1 << POINT) + nearest


def _digit(remainder: int, reciprocal: int) -> int:
    return (remainder >> 10) * reciprocal >> (28 - DIGIT_BITS)


def _exponent(a: int) -> int:
    return a >> POINT & SPECIAL


def _significand(a: int) -> int:
    return a & FRACTION | ONE


def _shifted_sticky(significand: int, shift: int) -> int:
    kept = significand >> (shift & 31)
    return kept | (kept << shift != significand)


def _branch() -> None:
    """Keeps an `if` as a branch, where LLVM would take longer to compute both of its sides."""


def _product(a: int, b: int) -> int:
    """The top 32 of the 48 bits in the product of two floats' significands, a byte at a time."""
    x = _significand(a)
    partial = (x * (b & 0xFF) >> 8 & 0xFFFFFF) + x * (b >> 8 & 0xFF)
    return (partial >> 8 & 0xFFFFFF) + x * (b >> 16 & 0x7F | 0x80)


def _quotient(x: int, y: int) -> int:
    """x * 2**24 // y, where y is a significand and y <= x < 2y."""
    # 2**38 / y to 12 bits and never above it: a straight line, then two steps of Newton's method.
    top = (y >> 9) + 1
    reciprocal = 47746 - top
    reciprocal = reciprocal * ((1 << 30) - top * reciprocal >> 15) >> 14
    reciprocal = reciprocal * ((1 << 30) - top * reciprocal >> 15) >> 14
    # Long division. A digit may fall one short, which the next makes up: the remainder is below 2y.
    quotient = _digit(x, reciprocal)
    x = (x << DIGIT_BITS) - quotient * y
    digit = _digit(x, reciprocal)
    x = (x << DIGIT_BITS) - digit * y
    quotient = (quotient << DIGIT_BITS) + digit
    digit = _digit(x, reciprocal)
    x = (x << DIGIT_BITS) - digit * y
    return (quotient << DIGIT_BITS) + digit + (x >= y)


def _leading_zeros(x: int) -> int:
    """Of a positive int."""
    count = 0
    while x >> 27 == 0:
        x <<= 4
        count += 4
    while x > 0:
        x += x
        count += 1
    return count
