"""The loop as an asyncio task.

When `asyncio.run` ends, MicroPython abandons the other tasks without cancelling them, and has no
hook for that. So its scheduler is wrapped, which must happen before it starts.
"""

from uloopid.runtime.loop import Run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable


class AsyncLoops:
    """`run_loop`, giving other tasks a turn on every tick. `read` may be an `async def`.

    Cancelling it writes the safe output, as does the end of `asyncio.run`.
    """

    _asyncio: "Any" = None
    _schedulers = 0  # that are running, and will make the loops safe when they end

    def guard(self) -> None:
        """The package calls this as `run_loop_async` is imported."""
        if self._asyncio:
            return
        try:
            import asyncio
        except ImportError:
            import uasyncio as asyncio  # type: ignore[no-redef]
        self._asyncio = asyncio
        self._driving: set[Run] = set()
        if core := getattr(asyncio, "core", None):
            self._schedule, core.run_until_complete = core.run_until_complete, self._guarded
        else:
            self._schedulers = 1  # CPython's cancels every task

    async def loop(
        self,
        controller: "Any",
        read: "Callable[[], Any]",
        write: "Callable[[float], Any]",
        setpoint: "Any" = 0,
        *,
        safe_output: "float | None" = None,
        **options: "Any",
    ) -> int:
        run, sleep = Run(controller, write, safe_output), self._asyncio.sleep
        try:
            if not self._schedulers:
                raise RuntimeError("import run_loop_async before asyncio.run starts")
            ticker = run.start(setpoint, **options)
            while run.going:
                y = read()
                y = await y if hasattr(y, "send") else y
                self._driving.add(run)  # on each tick, since a later scheduler resumes old tasks
                run.tick(y)
                await sleep(0)
                while ms := ticker.nap():
                    await sleep(ms / 1000)
                run.advance(ticker.wait())
            return ticker.overruns
        finally:
            self._driving.discard(run)
            run.stop()

    __call__ = loop

    def _guarded(self, task: "Any" = None) -> "Any":
        self._schedulers += 1
        try:
            return self._schedule(task)
        finally:
            self._schedulers -= 1
            self._stop_all()

    def _stop_all(self) -> None:
        if self._driving and not self._schedulers:
            try:
                self._driving.pop().stop()
            finally:
                self._stop_all()


run_loop_async = AsyncLoops()
