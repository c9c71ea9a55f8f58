"""What the device's models hold after every tick, worked out in float64."""

from loopid.recursive.models import LinearHistory, recursive_armax, recursive_arx, recursive_narx
from loopid.recursive.replay import History

__all__ = ["History", "LinearHistory", "recursive_armax", "recursive_arx", "recursive_narx"]
