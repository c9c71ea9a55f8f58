"""IEEE 754 single precision on 32-bit integers, for cores without an FPU.

A float is its bit pattern as a signed int. Results round to nearest, ties to even, subnormals
included; every NaN comes out as the same quiet one. Nothing here needs more than a Cortex-M0 has:
no division, no count of leading zeros and no product over 32 bits.
"""

SIGN = -0x80000000
MAGNITUDE = 0x7FFFFFFF
INFINITY = 0x7F800000
NAN = 0x7FC00000
POINT = 23  # bits of fraction
ONE = 1 << POINT  # the significand's hidden bit
FRACTION = ONE - 1
BIAS = 127
LARGEST_EXPONENT = 254

# Before rounding, a significand has GUARD more bits; the lowest is set if any below it were.
GUARD = 6
WIDE_POINT = POINT + GUARD

LESS = 0
EQUAL = 1
OTHER = 2  # greater, or not comparable


def add(a: int, b: int) -> int:
    x = a & MAGNITUDE
    y = b & MAGNITUDE
    difference = a ^ b  # negative where the magnitudes subtract
    if x < y:
        a, x, y = b, y, x
    if x >= INFINITY:
        return NAN if x > INFINITY or (difference < 0 and x == y) else a
    if difference < 0 and x == y:
        return 0
    if y < ONE:
        if y == 0:
            return a
        x = _normalized(x)
        y = _normalized(y)
    exponent = x >> POINT
    shift = exponent - (y >> POINT)
    if shift > POINT + 2:  # less than half of the last place, even just below a power of two
        return a
    smaller = _shifted_sticky(_significand(y) << GUARD, shift)
    if difference < 0:
        smaller = -smaller
    return _rounded(a, exponent, (_significand(x) << GUARD) + smaller)


def subtract(a: int, b: int) -> int:
    return add(a, b ^ SIGN)


def multiply(a: int, b: int) -> int:
    sign = a ^ b
    x = a & MAGNITUDE
    y = b & MAGNITUDE
    if x < y:
        x, y = y, x
    if x >= INFINITY:
        return NAN if x > INFINITY or y == 0 else sign & SIGN | INFINITY
    if y < ONE:
        if y == 0:
            return sign & SIGN
        y = _normalized(y)  # were x subnormal too, the product would round to zero all the same
    exponent = (x >> POINT) + (y >> POINT) - BIAS
    x = _significand(x)
    y = _significand(y)
    # The 48-bit product from halves of 12 bits: its top 31 bits, and whether any other is set.
    low = (x & 0xFFF) * (y & 0xFFF)
    middle = (x >> 12) * (y & 0xFFF) + (x & 0xFFF) * (y >> 12) + (low >> 12)
    product = ((x >> 12) * (y >> 12) << 7) + (middle >> 5)
    if low & 0xFFF or middle & 0x1F:
        product |= 1
    return _rounded(sign, exponent, product)


def divide(a: int, b: int) -> int:
    sign = a ^ b
    x = a & MAGNITUDE
    y = b & MAGNITUDE
    if x > INFINITY or y > INFINITY:
        return NAN
    if x == INFINITY or y == 0:
        return NAN if x == y else sign & SIGN | INFINITY
    if x == 0 or y == INFINITY:
        return sign & SIGN
    x = _normalized(x)
    y = _normalized(y)
    exponent = (x >> POINT) - (y >> POINT) + BIAS
    x = _significand(x)
    y = _significand(y)
    # Long division to 26 places, which leaves 24 bits and the rounding bit even when x < y.
    quotient = 0
    place = 1 << WIDE_POINT
    while place >= 1 << (GUARD - 2):
        if x >= y:
            x -= y
            quotient += place
        x += x
        place >>= 1
    if x:
        quotient |= 1
    return _rounded(sign, exponent, quotient)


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
    return _rounded(i, BIAS + WIDE_POINT, abs(max(i, -MAGNITUDE)))


def to_int(a: int) -> int:
    """Truncate. As on an FPU, what is out of range saturates and NaN gives 0."""
    x = a & MAGNITUDE
    exponent = (x >> POINT) - BIAS
    if exponent < 0 or x > INFINITY:
        return 0
    if exponent > 30:
        return SIGN if a < 0 else MAGNITUDE
    whole = _significand(x) << (30 - POINT) >> (30 - exponent)
    return -whole if a < 0 else whole


def _significand(x: int) -> int:
    return x & FRACTION | ONE


def _normalized(x: int) -> int:
    """A nonzero magnitude with its hidden bit: a subnormal's exponent falls to zero or below."""
    lowered = 0
    while x < ONE:
        x += x
        lowered += ONE
    return x - lowered


def _shifted_sticky(significand: int, shift: int) -> int:
    kept = significand >> shift
    return kept if kept << shift == significand else kept | 1


def _rounded(sign: int, exponent: int, significand: int) -> int:
    """The float nearest significand * 2**(exponent - BIAS - WIDE_POINT), signed as `sign`."""
    if significand >> (WIDE_POINT + 1):
        significand = significand >> 1 | significand & 1
        exponent += 1
    while significand >> WIDE_POINT == 0:
        significand += significand
        exponent -= 1
    if exponent > LARGEST_EXPONENT:
        return sign & SIGN | INFINITY
    if exponent < 1:
        significand = _shifted_sticky(significand, min(1 - exponent, 31))
        exponent = 1
    significand += (1 << (GUARD - 1)) - 1 + (significand >> GUARD & 1)
    # The hidden bit adds one to the exponent, and a carry out of the rounding another.
    return sign & SIGN | ((exponent - 1) << POINT) + (significand >> GUARD)
