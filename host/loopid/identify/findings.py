"""All that has been learned from a record."""

from dataclasses import dataclass
from functools import cached_property

from loopid.identify import scoring
from loopid.identify.feedback import Loop
from loopid.identify.record import Record
from loopid.identify.response import Response
from loopid.identify.uncertainty import Uncertainty
from loopid.logs.log import Floats
from loopid.models.base import Model
from loopid.models.linear import LinearModel


@dataclass(frozen=True)
class Findings:
    """A misfit is an rms error over y's spread, so that the fit is 100 (1 - misfit) percent."""

    model: Model
    linear: LinearModel
    """The model itself, or the best linear one beside a NARMAX model."""
    method: str
    record: Record
    """As fitted, and so perhaps decimated."""
    decimate: int
    loop: Loop
    simulated: Floats
    held_out_misfit: float
    forecast: scoring.Forecast
    """There is none for several outputs, nor for NARMAX."""
    response: Response
    uncertainty: Uncertainty | None
    """None where the method gives none."""
    curvature: float = 0.0
    """The share by which the gain changes towards the ends of y's range."""
    spikes: int = 0
    """Glitches in y that were replaced."""

    @cached_property
    def predicted(self) -> Floats:
        return scoring.predicted(self.model, self.record)

    @cached_property
    def misfit(self) -> Floats:
        """Of the free run, for each output."""
        return scoring.misfit(self.record.y, self.simulated)

    @property
    def one_step_misfit(self) -> Floats:
        return scoring.misfit(self.record.y, self.predicted)
