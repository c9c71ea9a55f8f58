"""The shape of a linear model, and the parts of it that the user fixed."""

from dataclasses import dataclass

from loopid.models.linear import longest_lag


@dataclass(frozen=True)
class Orders:
    na: int
    nb: int
    delays: tuple[int, ...]
    integrating: bool = False
    """One pole is held at exactly 1."""

    @property
    def size(self) -> int:
        return self.na - self.integrating + self.nb * len(self.delays)

    @property
    def lags(self) -> int:
        return longest_lag(self.na, self.nb, self.delays)


@dataclass(frozen=True)
class Settings:
    """None leaves a choice to the data."""

    method: str = "auto"
    na: int | None = None
    nb: int | None = None
    nc: int | None = None
    delays: tuple[int, ...] | None = None
    degree: int | None = None
    decimate: int | None = None
