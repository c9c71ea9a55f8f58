"""Integer division for the Cortex-M0, which has no instruction for it."""

SIGN = -0x80000000


def divide_unsigned(dividend: int, divisor: int) -> int:
    """Long division of unsigned magnitudes, each at most 2**31, which the 32 bits hold as SIGN."""
    if divisor == SIGN:
        return int(dividend == SIGN)
    quotient = 0
    remainder = 0
    for place in range(31, -1, -1):
        # The doubled remainder less the divisor, summed in an order that stays within 32 bits.
        excess = remainder - divisor + remainder + (dividend >> place & 1)
        if excess >= 0:
            remainder = excess
            quotient |= 1 << place
        else:
            remainder = excess + divisor
    return quotient
