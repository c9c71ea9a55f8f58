"""Boots the unix port as a board boots: its own filesystem, then boot.py and main.py.

board/bridge.py runs this in the board's folder, and reads the marks that it prints.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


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
        """The unix port's `machine`, with the hard reset that it lacks."""

        def reset(self) -> None:
            import ffi

            ffi.open(None).func("v", "_exit", "i")(82)  # HARD_RESET in the bridge

        def __getattr__(self, name: "str") -> "Any":
            return getattr(machine, name)

    def exists(path: "str") -> "bool":
        try:
            return bool(os.stat(path))
        except OSError:
            return False

    if not any(exists(at + "machine" + end) for at in ("", "lib/") for end in ("", ".py", ".mpy")):
        sys.modules["machine"] = Machine()  # type: ignore[assignment]
    del globals()["_start"]
    try:
        sys.stdout.write("\x0e")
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
