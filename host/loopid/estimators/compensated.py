"""Twice the precision of float64, from error-free transformations.

A number is a pair (high, low) whose exact sum is its value. Only IEEE double arithmetic is used,
so the digits are the same on machines with no long double.
"""

import numpy as np

from loopid.arguments import Array

Pair = tuple[Array, Array]

_SPLITTER = 2.0**27 + 1  # cuts 53 bits into halves whose products are exact


def two_sum(a: Array, b: Array | float) -> Pair:
    """a + b, rounded, and its rounding error (Knuth)."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


def _halves(a: Array) -> Pair:
    spread = _SPLITTER * a
    upper = spread - (spread - a)
    return upper, a - upper


def multiply(a: Pair, b: Pair) -> Pair:
    """The product of two pairs, with broadcasting (Dekker)."""
    product = a[0] * b[0]
    (a1, a2), (b1, b2) = _halves(a[0]), _halves(b[0])
    error = a1 * b1 - product
    error += a1 * b2
    error += a2 * b1
    error += a2 * b2
    error += a[0] * b[1]
    error += a[1] * b[0]
    return product, error


def add(a: Pair, b: Pair) -> Pair:
    high, low = two_sum(a[0], b[0])
    return two_sum(high, low + (a[1] + b[1]))


def total(terms: Pair, axis: int) -> Pair:
    """The sum along an axis, by extraction (Rump, Ogita and Oishi).

    Adding and removing a large power of two rounds the terms to one grid, on which they add
    exactly. Two such cuts leave a remainder whose rounding errors no longer matter.
    """
    rest, low = terms
    headroom = rest.shape[axis].bit_length() + 1
    _, exponent = np.frexp(np.abs(rest).max(axis=axis, keepdims=True))
    sums = []
    for shift in (headroom, 2 * headroom - 53):
        grid = np.ldexp(1.0, exponent + shift)
        part = (rest + grid) - grid
        rest = rest - part
        sums.append(part.sum(axis=axis))
    high, error = two_sum(*sums)
    return two_sum(high, error + (rest + low).sum(axis=axis))
