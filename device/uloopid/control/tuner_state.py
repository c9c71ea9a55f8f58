"""The tuner's phases, and all that it remembers.

    EXPLORING    -- any model -->    APPROACHING
    APPROACHING  -- y settles -->    TUNED, or TESTING if y arrived before the ramp had ended
    FOLLOWING    -- a ready model -> SETTLING
    TESTING      -- a ready model -> SETTLING  -- y settles -->  TUNED
    TUNED        -- retune() -->     TESTING
    TUNED        -- oscillation -->  SETTLING

FOLLOWING is under the user's own gains. The phases after TUNED are failures, with u safe.
"""

from uloopid.control.feedback import Law, Loop, integrate, restart
from uloopid.control.probe import Probe, Sensed
from uloopid.control.redesign import Redesign
from uloopid.control.reference import Reference
from uloopid.control.vigil import Answer, Swings

EXPLORING, FOLLOWING, APPROACHING, TESTING, SETTLING, TUNED = 0, 1, 2, 3, 4, 5
NOTHING_MOVED, SENSOR_LOST, OSCILLATING = 6, 7, 8

SETTLED = 0.02  # of y's range
# In the loop's pace:
SETTLING_TIME = 4.0
FRESH = 100.0  # for so long, what y does may be put down to the set-point's last step


class Tuning:
    """What is saved, beside the gains and the plant."""

    tuned: bool = False  # it has been
    followed: bool = False  # it began under the user's gains
    ready: bool = False  # the model was, when the plant was taken from it
    unexplained: float = 0.0  # how much that fit left to the load
    pace: float = 1.0  # the loop's own time: 1 / its crossover frequency
    margin: float = 0.0
    weight: float = 1.0
    caution: float = 1.0  # what oscillation has divided the gains by
    derivative: bool = True  # until that has made the plant ring
    easing: float = 1.0  # what overshoot has slowed the reference by
    noise: float = 1e-20  # the deviation of one reading
    y_range: float = 0.0
    y: float = 0.0  # a set-point, and the drive that holds it
    hold: float = 0.0


class Tuner:
    phase: int = 0
    adapt: bool = True
    effort: int = 1
    tuning: Tuning
    sensed: Sensed
    probe: Probe
    reference: Reference
    redesign: Redesign
    answer: Answer
    swings: Swings
    band: float = 0.0  # within which y counts as settled

    seated: bool = False  # the reference model has a state
    target: float = 0.0  # the set-point and the nudge
    rise: float = 0.0  # its last, for each tick
    slope: float = 0.0  # the same, where it ramps
    step: float = 0.0  # its last, until that has overshot
    missed: bool = False  # y has strayed from the reference on a step, or oscillated
    steady: float = 0.0  # ticks since that
    spike: bool = False  # the last reading was taken for one
    fading: int = 0  # ticks in which u leaves its manual value

    judged: int = 0  # which fit the next two are about
    to_adopt: bool = False
    to_design: bool = False
    revisions: int = 0  # of the gains

    ticks: float = 0.0  # of calm, or left of a test's step
    cuts: int = 0  # of the gains, since y was last calm
    swing: float = 0.0  # of y, at the first of them
    tests: int = 0
    tested_at: float = 0.0  # the set-point
    nudge: float = 0.0  # from that

    def __init__(self) -> None:
        self.tuning = Tuning()
        self.sensed = Sensed()
        self.probe = Probe()
        self.reference = Reference()
        self.redesign = Redesign()
        self.answer = Answer()
        self.swings = Swings()


def hold(tuner: Tuner, loop: Loop, u: float) -> None:
    """Start the PID afresh, where the drive u holds y at the reference's anchor."""
    restart(loop, u)
    loop.law.error = tuner.reference.gap = 0.0
    tuner.answer.hold = tuner.answer.load = u
    tuner.seated = True


def hold_more(tuner: Tuner, law: Law, more: float) -> None:
    integrate(law, more)
    tuner.answer.hold += more
    tuner.answer.load += more


def soften(tuner: Tuner, law: Law, by: float) -> None:
    law.kp /= by
    law.ki /= by
    law.kd /= by
    law.changed = True
    tuner.tuning.pace *= by
    tuner.revisions += 1
