"""Boots the unix port as a board boots: its own filesystem, then boot.py and main.py.

board/bridge.py runs this in the board's folder, and reads the marks that it prints.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _make_sigquit_interrupt() -> None:
    """Makes SIGQUIT leave a pending KeyboardInterrupt, which is how a board handles Ctrl-C.

    The port's own SIGINT handler jumps straight out of whatever is running. Inside the allocator,
    that hangs or crashes the interpreter. No function sets the pending exception, so this finds
    its slot in py/mpstate.h's `mp_state_thread_t`, which lies shortly before __main__'s globals.
    """
    import struct
    import sys

    import ffi
    import uctypes

    main, word = id(globals()), struct.calcsize("P")
    pattern = struct.pack("PP", main, main)  # dict_locals and dict_globals
    start = main - 1024
    found = uctypes.bytes_at(start, 1024).index(pattern)
    layout = {"exception": uctypes.UINT64 if word == 8 else uctypes.UINT32}
    pending = uctypes.struct(start + found + 4 * word, layout)  # past the two nlr pointers
    assert not pending.exception
    error = KeyboardInterrupt()
    address = id(error)

    def handler(_: "int") -> None:
        error.__traceback__ = None
        pending.exception = address

    libc, callback = ffi.open(None), ffi.callback("v", handler, "i")
    libc.func("p", "signal", "ip")(3, callback.cfun())
    libc.func("i", "siginterrupt", "ii")(3, 1)
    sys.modules["_ctrl_c"] = callback  # keeps it from the garbage collector


def _start() -> None:
    import builtins
    import os
    import sys

    import machine
    import vfs

    files = vfs.VfsPosix(os.getcwd())
    vfs.umount("/")
    vfs.mount(files, "/")
    os.chdir("/")
    sys.path[:] = ["", ".frozen", "/lib"]
    scripts = sys.argv[1:]
    sys.argv.clear()

    class Machine:
        """The unix port's `machine`, with the hard reset and the watchdog that it lacks."""

        def reset(self) -> None:
            import ffi

            ffi.open(None).func("v", "_exit", "i")(82)  # HARD_RESET in the bridge

        class WDT:
            def __init__(self, id: "int" = 0, timeout: "int" = 5000) -> None:
                import ffi

                alarm = ffi.open(None).func("i", "alarm", "i")  # its signal ends the process
                self.feed = lambda: alarm((timeout + 999) // 1000)
                self.feed()

        def __getattr__(self, name: "str") -> "Any":
            return getattr(machine, name)

    def exists(path: "str") -> "bool":
        try:
            return bool(os.stat(path))
        except OSError:
            return False

    if not any(exists(at + "machine" + end) for at in ("", "lib/") for end in ("", ".py", ".mpy")):
        sys.modules["machine"] = Machine()  # type: ignore[assignment]
    try:
        _make_sigquit_interrupt()
        ready = "\x0e"
    except Exception:
        ready = "\x10"
    del globals()["_start"], globals()["_make_sigquit_interrupt"]
    try:
        sys.stdout.write(ready)
        for script in scripts:
            if exists(script):
                builtins.execfile(script)  # type: ignore[attr-defined]
    except SystemExit:
        pass
    except BaseException as error:
        sys.print_exception(error)  # type: ignore[attr-defined]
    finally:
        if "main.py" not in scripts:
            sys.stdout.write("\x0f")


_start()
