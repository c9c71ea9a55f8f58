"""Online system identification for MicroPython."""

__version__ = "0.1.0"
