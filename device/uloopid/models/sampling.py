"""From a loop's ticks to a model's samples: refusal, prefilter, decimation and lags.

The signals are *channels*: the inputs, then the outputs, then a residual for each output.
"""

from uloopid.kernel import integers, reading, vector

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Integers, Signal, Vector

SETTLING = 6  # time constants, after which the filter has forgotten how it started
BRIDGED = 0.25  # a gap up to this share of its time constant barely moves the filter's output


class Sampler:
    inputs: int
    outputs: int
    decimate: int
    smoothing: float  # the gain of each of the filter's two stages; 1 is no filter
    largest: float  # a sample beyond this would overflow a row
    settle: int  # samples to skip after a fresh start
    bridge: int  # refused ticks in a row that do not need one
    mask: int
    start: "Integers"  # of each channel in the ring, from the head

    given: "Vector"
    good: "Vector"  # the last sample of each signal that was not refused
    first_stage: "Vector"
    second_stage: "Vector"
    opening: "Vector"  # the filtered signals on the first tick of this block
    ring: "Vector"  # the past samples of all channels; its length is a power of two
    head: int = 0
    phase: int = 0  # ticks into the block
    wait: int = 0  # samples to skip until every lag is a real one
    grace: int = 0  # one more than the refused ticks that can still be bridged

    def __init__(
        self, inputs: int, lags: "list[int]", decimate: int, prefilter: float, largest: float
    ) -> None:
        """`lags` has the oldest that is needed of each channel."""
        self.inputs = inputs
        self.outputs = (len(lags) - inputs) // 2
        self.decimate = decimate
        self.smoothing = 1 / (1 + prefilter)
        self.largest = largest
        self.settle = max(lags) - int(-SETTLING * prefilter // decimate)
        self.bridge = int(BRIDGED * prefilter)
        self.start = integers(len(lags))
        for channel in range(1, len(lags)):
            self.start[channel] = self.start[channel - 1] + lags[channel - 1] + 1
        size = 1
        while size < sum(lags) + len(lags):
            size *= 2
        self.mask = size - 1
        signals = inputs + self.outputs
        self.given = vector(signals)
        self.good = vector(signals)
        self.first_stage = vector(signals)
        self.second_stage = vector(signals)
        self.opening = vector(signals)
        self.ring = vector(size)


def load(values: "Vector", at: int, count: int, signal: "Signal") -> bool:
    """Copy a user's number, or sequence of `count` numbers. False for a wrong length."""
    if count == 1 or signal is None:
        values[at] = reading(signal)
        return True
    if len(signal) != count:
        return False
    for i in range(count):
        values[at + i] = reading(signal[i])
    return True


def vet(sampler: Sampler) -> bool:
    """Whether the tick just given is good. After a long gap, it starts the filter afresh."""
    given = sampler.given
    signals = sampler.inputs + sampler.outputs
    accepted = True
    for i in range(signals):
        if abs(given[i]) < sampler.largest:
            sampler.good[i] = given[i]
        else:
            accepted = False
    if accepted:
        if sampler.grace == 0:
            sampler.wait = sampler.settle
            sampler.phase = 0
            for i in range(signals):
                sampler.first_stage[i] = sampler.second_stage[i] = given[i]
        sampler.grace = sampler.bridge + 1
    elif sampler.grace > 0:
        sampler.grace -= 1
    return accepted


def advance(sampler: Sampler) -> bool:
    """Filter the last good samples into the ring. True if that completes a sample and its lags.

    A block keeps its first y and its mean u, just as a tick has the y measured at its start and
    the u applied throughout.
    """
    ring = sampler.ring
    phase = sampler.phase
    smoothing = sampler.smoothing
    if phase == 0:
        sampler.head = (sampler.head - 1) & sampler.mask
    for i in range(sampler.inputs + sampler.outputs):
        value = sampler.good[i]
        if smoothing < 1.0:
            first, second = sampler.first_stage, sampler.second_stage
            first[i] += smoothing * (value - first[i])
            second[i] = value = second[i] + smoothing * (first[i] - second[i])
        at = slot(sampler, i, 0)
        if phase == 0:
            ring[at] = sampler.opening[i] = value
            if i >= sampler.inputs:
                ring[slot(sampler, i + sampler.outputs, 0)] = 0.0
        elif i < sampler.inputs:
            ring[at] += (value - ring[at]) / float(phase + 1)
    sampler.phase = phase + 1 if phase + 1 < sampler.decimate else 0
    if sampler.phase == 0 and sampler.wait > 0:
        sampler.wait -= 1
        return False
    return sampler.phase == 0


def slot(sampler: Sampler, channel: int, lag: int) -> int:
    return (sampler.head + sampler.start[channel] + lag) & sampler.mask
