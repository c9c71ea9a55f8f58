"""What a user can choose to install: the package's public names."""

import uloopid

MOST_FILES = 35  # a pyboard erases whole sectors to close each one

# The module of each name, as the package itself lists them.
HOMES = {
    name: f"{uloopid.__name__}.{module}"
    for name, module in (entry.split(":") for entry in uloopid._HOMES.split())
}
ALWAYS = ("NATIVE", "NATIVE_REASON")
MODULES = ("design",)  # that the manual imports from
SAVING = "save"  # the `save` and `restore` methods of every class

# In the order in which they are given room on a small filesystem: the large ones come last.
ESSENTIALS = ("RLS", "ARX", "PID", "FixedMemoryLS", "NLMS", "PolyFit")
_LARGE = ("ProcessModel", "design", "SelfTuningPID")
_SMALL = [name for name in HOMES if name not in (*ESSENTIALS, *_LARGE, *ALWAYS)]
FEATURES = (*ESSENTIALS, SAVING, *_SMALL, *_LARGE)
BRINGS = {"run_loop": "Telemetry", "run_loop_async": "Telemetry"}  # whose code it needs anyway

# Whose heap the linker spares, where it must choose: that of a small program's one class, and not
# that of what is only used beside a larger one. The others count as 1.
IMPORTANCE = {"RLS": 8.0, "ARX": 2.0, "PID": 2.0, "ProcessModel": 2.0}
IMPORTANCE |= dict.fromkeys([*ALWAYS, "PRBS", "SlowPWM", "Ticker", "run_loop_async"], 0.2)
