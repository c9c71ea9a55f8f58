"""The time of a loop that has run for longer than a float32 can count in ticks."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MILLION = 1_000_000


class Seconds(float):
    """A float whose `%` and `-` are exact to the microsecond: they give phases and intervals."""

    us: int

    def __float__(self) -> float:
        return self.us / MILLION

    def __mod__(self, period: "Any") -> float:
        return self.us % _microseconds(period) / MILLION

    def __sub__(self, start: "Any") -> float:
        return (self.us - _microseconds(start)) / MILLION


def seconds(us: int) -> Seconds:
    time = Seconds(us / MILLION)
    time.us = us
    return time


def _microseconds(time: "Any") -> int:
    if isinstance(time, Seconds):
        return time.us
    return int(time) * MILLION + round((time - int(time)) * MILLION)
