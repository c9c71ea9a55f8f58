"""How right ProcessModel is, on simulated plants. The trials run on MicroPython too."""
