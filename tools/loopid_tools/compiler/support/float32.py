"""IEEE 754 single precision on 32-bit integers, for cores without an FPU.

A float is its bit pattern as a signed int. Results round to nearest, ties to even, subnormals
included; every NaN comes out as the same quiet one. Nothing here needs more than a Cortex-M0 has:
no division, no count of leading zeros and no product's upper half. Unlike a kernel, it relies on
ints wrapping at 32 bits, so it is tested compiled.

Functions with a leading underscore are inlined, and the others never are: that keeps rare cases
out of the way of common ones.
"""

SIGN = -0x80000000
MAGNITUDE = 0x7FFFFFFF
INFINITY = 0x7F800000
NAN = 0x7FC00000
POINT = 23  # bits of fraction
ONE = 1 << POINT  # the significand's hidden bit
FRACTION = ONE - 1
BIAS = 127
SPECIAL = 255  # the exponent of infinities and NaNs

# Before rounding, a significand has GUARD more bits; the lowest is set if any below it were.
GUARD = 6
WIDE_POINT = POINT + GUARD

HEAD = ~FRACTION  # the sign and the exponent
# No product of two floats with exponents in this range overflows or underflows.
SMALL, LARGE = 64, 190

DIGIT_BITS = 9  # of a quotient, at each step

LESS = 0
EQUAL = 1
OTHER = 2  # greater, or not comparable


def add(a: int, b: int) -> int:
    if a & MAGNITUDE < b & MAGNITUDE:
        a, b = b, a
    exponent = _exponent(a)
    shift = exponent - _exponent(b)
    if not (WIDE_POINT < exponent < SPECIAL - 1 and shift <= POINT + 2):
        return add_unusual(a, b)
    total = _aligned_sum(a, b, shift, a ^ b < 0)
    if total == 0:
        return 0
    head = a & HEAD
    while total >> WIDE_POINT == 0:
        total += total
        head -= ONE
    return head + _nearest(total)


def add_unusual(a: int, b: int) -> int:
    """Where a, the larger, is at either end of the range, or far above b."""
    exponent = _exponent(a)
    if exponent == SPECIAL:
        return NAN if a & FRACTION or a ^ b == SIGN else a
    if a ^ b == SIGN:
        return 0
    if b & MAGNITUDE == 0 or exponent - _exponent(b) > POINT + 3:
        return a
    x = normalized(a & MAGNITUDE)
    y = normalized(b & MAGNITUDE)
    shift = min((x >> POINT) - (y >> POINT), 31)
    return rounded(a, (x >> POINT) + 1, _aligned_sum(x, y, shift, a ^ b < 0))


def _aligned_sum(a: int, b: int, shift: int, opposite: bool) -> int:
    """a's significand with b's added or taken away; there is room for a carry."""
    smaller = _shifted_sticky(_significand(b) << (GUARD - 1), shift)
    return (_significand(a) << (GUARD - 1)) + (-smaller if opposite else smaller)


def subtract(a: int, b: int) -> int:
    return add(a, b ^ SIGN)


def multiply(a: int, b: int) -> int:
    if not (SMALL <= _exponent(a) < LARGE and SMALL <= _exponent(b) < LARGE):
        return multiply_unusual(a, b)
    head = (a & HEAD) + (b & HEAD) - (BIAS << POINT)
    product = _product(a, b)
    if product >> WIDE_POINT:
        return head + _nearest(product)
    return head - ONE + _nearest(product + product)


def multiply_unusual(a: int, b: int) -> int:
    sign = a ^ b
    a &= MAGNITUDE
    b &= MAGNITUDE
    if a < b:
        a, b = b, a
    if a >= INFINITY:
        return NAN if a > INFINITY or b == 0 else sign & SIGN | INFINITY
    if b == 0:
        return sign & SIGN
    b = normalized(b)  # were a subnormal too, the product would round to zero all the same
    return rounded(sign, (a >> POINT) + (b >> POINT) - BIAS + 1, _product(a, b))


def _product(a: int, b: int) -> int:
    """The top 30 bits of the significands' 48-bit product, from parts whose products fit."""
    x = _significand(a)
    y = _significand(b)
    middle = (x & 0xFF) * (y >> 8) + (x * (y & 0xFF) >> 8 & 0xFFFFFF)
    return ((x >> 8) * (y >> 8) + (middle >> 8)) >> 2 & 0x3FFFFFFF | (x * y << 14 != 0)


def divide(a: int, b: int) -> int:
    sign = a ^ b
    a &= MAGNITUDE
    b &= MAGNITUDE
    if a > INFINITY or b > INFINITY:
        return NAN
    if a == INFINITY or b == 0:
        return NAN if a == b else sign & SIGN | INFINITY
    if a == 0 or b == INFINITY:
        return sign & SIGN
    if a < ONE or b < ONE:
        a = normalized(a)
        b = normalized(b)
    exponent = (a >> POINT) - (b >> POINT) + BIAS
    remainder = _significand(a)
    y = _significand(b)
    # 2**38 / y to 12 bits and never above it: a straight line, then two steps of Newton's method.
    top = (y >> 9) + 1
    reciprocal = 47746 - top
    reciprocal = reciprocal * ((1 << 30) - top * reciprocal >> 15) >> 14
    reciprocal = reciprocal * ((1 << 30) - top * reciprocal >> 15) >> 14
    # Long division. A digit may fall one short, which the next makes up: the remainder is below 2y.
    quotient = 0
    for _ in range(3):
        digit = (remainder >> 10) * reciprocal >> (28 - DIGIT_BITS)
        remainder = (remainder << DIGIT_BITS) - digit * y
        quotient = (quotient << DIGIT_BITS) + digit
    if remainder >= y:
        remainder -= y
        quotient += 1
    return rounded(sign, exponent, quotient << (WIDE_POINT - 3 * DIGIT_BITS) | (remainder != 0))


def order(a: int, b: int) -> int:
    """LESS, EQUAL or OTHER, as a is to b."""
    x = a & MAGNITUDE
    y = b & MAGNITUDE
    if x > INFINITY or y > INFINITY:
        return OTHER
    if a < 0:
        x = -x
    if b < 0:
        y = -y
    if x < y:
        return LESS
    return EQUAL if x == y else OTHER


def from_int(i: int) -> int:
    if i == 0:
        return 0
    # The most negative int has no 32-bit magnitude, but its neighbour rounds to the same float.
    whole = abs(max(i, -MAGNITUDE))
    shift = whole >> (WIDE_POINT + 1)
    return rounded(i, BIAS + WIDE_POINT + shift, whole >> shift | whole & shift)


def to_int(a: int) -> int:
    """Truncate. As on an FPU, what is out of range saturates and NaN gives 0."""
    exponent = _exponent(a) - BIAS
    if exponent < 0 or a & MAGNITUDE > INFINITY:
        return 0
    if exponent > 30:
        return SIGN if a < 0 else MAGNITUDE
    whole = _significand(a) << (30 - POINT) >> (30 - exponent)
    return -whole if a < 0 else whole


def normalized(x: int) -> int:
    """A nonzero magnitude with its hidden bit: a subnormal's exponent falls to zero or below."""
    lowered = 0
    while x < ONE:
        x += x
        lowered += ONE
    return x - lowered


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
    return sign & SIGN | ((exponent - 1) << POINT) + _nearest(significand)


def _nearest(significand: int) -> int:
    """Round off the guard bits. Added to an exponent, the hidden bit raises it, as does a carry."""
    return (significand + (1 << (GUARD - 1)) - 1 + (significand >> GUARD & 1)) >> GUARD


def _exponent(a: int) -> int:
    return a >> POINT & SPECIAL


def _significand(a: int) -> int:
    return a & FRACTION | ONE


def _shifted_sticky(significand: int, shift: int) -> int:
    kept = significand >> (shift & 31)
    return kept | (kept << shift != significand)
