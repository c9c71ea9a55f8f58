"""Short runs of the package's classes, whose results a board must share with this computer.

The signals are whole numbers, so that they are the same in any precision.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

seed = 1


def feed_watchdog() -> None:
    pass


def noise(size: int) -> int:
    global seed
    seed = seed * 75 % 65537
    return seed % (2 * size + 1) - size


def estimate(estimator: "Any", scalar: bool = False) -> "list[float]":
    for _ in range(40):
        x = [noise(50), noise(50), noise(50)]
        estimator.update(x[0] if scalar else x, 3 * x[0] - 2 * x[1] + x[2] + noise(20))
    return list(estimator.theta)


def identify(model: "Any", ticks: int) -> "Any":
    """The plant has a gain of 2, and a lag of 8 ticks."""
    u = y = 0
    for tick in range(ticks):
        feed_watchdog()
        if tick % 16 == 0:
            u = noise(1000)
        model.update(u, y + noise(8))
        y += (2 * u - y) // 8
    return model


def control(controller: "Any", ticks: int) -> float:
    """Where it has brought the same plant, from a set-point of 1000."""
    y = 0
    for _ in range(ticks):
        feed_watchdog()
        y += (2 * round(controller.step(1000, y + noise(2))) - y) // 8
    return y


def tune(controller: "Any") -> "list[float]":
    """Rounding changes the path that it takes, and so its gains, but not where it ends."""
    controller.effort = 5  # its own choice depends on the board, and so would the ticks it needs
    return [control(controller, 1000), controller.model.gain, int(controller.state == "tuned")]


def report(telemetry: "Any") -> "list[float]":
    """The characters of its first line, to a console that asks on every other poll."""
    link, asking, written = telemetry._link, [b"", b"1"], []

    def poll(_: int) -> bytes:
        asking.reverse()
        return asking[0]

    link._poll = poll
    link._read, link._write = len, lambda burst: written.append(bytes(burst))
    link._byte[0], link._abandoned = 7, lambda: True
    for _ in range(20):
        telemetry.send(1, 2, 3)
    return list(written[0].split()[0])
