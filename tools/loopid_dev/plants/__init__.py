"""The project's simulated plants. They run on CPython, PyPy and MicroPython."""
