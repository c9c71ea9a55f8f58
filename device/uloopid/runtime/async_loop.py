"""The loop as an asyncio task."""

from uloopid.runtime.loop import Run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

_running: "list[Run]" = []
_guarded: "Any" = None


async def run_loop_async(
    controller: "Any",
    read: "Callable[[], Any]",
    write: "Callable[[float], Any]",
    setpoint: "Any" = 0,
    *,
    safe_output: "float | None" = None,
    **options: "Any",
) -> int:
    """`run_loop`, giving other tasks a turn on every tick. `read` may be an `async def`.

    Cancelling it writes the safe output.
    """
    run = Run(controller, write, safe_output)
    _running.append(run)
    try:
        try:
            import asyncio
        except ImportError:
            import uasyncio as asyncio  # type: ignore[no-redef]
        _guard_the_idle_wait(asyncio)
        ticker = run.start(setpoint, **options)
        while run.going:
            y = read()
            run.tick(await y if hasattr(y, "send") else y)
            await asyncio.sleep(0)
            while ms := ticker.nap():
                await asyncio.sleep(ms / 1000)
            run.advance(ticker.wait())
        return ticker.overruns
    finally:
        _stop(run)


def _stop(run: Run) -> None:
    if run in _running:
        _running.remove(run)
        run.stop()


def _guard_the_idle_wait(asyncio: "Any") -> None:
    """MicroPython's asyncio lets Ctrl-C out without cancelling any task, and has no hook for it."""
    global _guarded
    queue = getattr(getattr(asyncio, "core", None), "_io_queue", None)
    if queue is None or queue is _guarded:
        return
    _guarded, wait = queue, queue.wait_io_event

    def guarded_wait(ms: int) -> None:
        try:
            wait(ms)
        except BaseException:
            for run in _running[:]:
                _stop(run)
            raise

    queue.wait_io_event = guarded_wait
