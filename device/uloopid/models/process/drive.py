"""What reaches the plant during a block: u, late by the dead time and less its friction.

The delay cuts across the blocks, so it is put together piece by piece.
"""

from uloopid.models.process.history import joined_rise
from uloopid.models.process.survey import Survey, first_u
from uloopid.models.process.transfer import NO_FRICTION, OF_RATE, OF_Y, Transfer

# No number of readings makes a line truer than this, in y's ranges squared.
LINE_ERROR = 0.001**2
# Noise alone is this many variances from rest about once in 70 blocks.
MOVING = 6.0
PIECE_WORK = 45


class Line:
    mean: float = 0.0
    rise: float = 0.0


class Drive:
    block: int = 0
    source: int = 0  # the block that the next piece is from
    lead: int = 0  # ticks from its start to the start of `block`
    filled: float = 0.0  # ticks of `block`
    v: Line
    v_start: float = 0.0
    v_end: float = 0.0
    slope: Line  # of v by the friction
    moving: bool = False
    before: float = 0.0  # u, until the history began
    # Both are taken from their first values, at which the plant may have been at rest.
    v_origin: float = 0.0
    slope_origin: float = 0.0

    def __init__(self) -> None:
        self.v = Line()
        self.slope = Line()


def begin_drive(drive: Drive, survey: Survey, switched_on: bool) -> None:
    drive.block = drive.source = survey.first
    drive.before = 0.0 if switched_on else first_u(survey)
    drive.lead = 0
    drive.filled = drive.v_start = drive.v.mean = drive.v.rise = 0.0
    drive.slope.mean = drive.slope.rise = 0.0


def next_block(drive: Drive, ticks: int) -> None:
    drive.lead += ticks
    drive.block += 1
    drive.filled = 0.0
    drive.v_start = drive.v_end


def _lengthen(line: Line, share: float, mean: float, rise: float) -> None:
    jump = mean - line.mean
    line.rise = joined_rise(share, line.rise, rise, jump)
    line.mean += share * jump


def _speed(drive: Drive, survey: Survey, plant: Transfer, at: float) -> float:
    """What friction opposes, as measured `at` -1 to 1 through the block; 0 if lost in the noise."""
    history = survey.history
    y = history.y
    k = drive.block
    speed = 0.0
    if plant.direction == OF_Y:
        speed = y.mean[k] + at * y.rise[k]
    elif plant.direction == OF_RATE:
        speed = y.rise[k]
        if history.ticks[k] < 3 and survey.first < k < history.count - 1:
            # Too short to have a slope of its own.
            speed = y.mean[k + 1] - y.rise[k + 1] - y.mean[k - 1] - y.rise[k - 1]
    noise = y.noise / float(history.readings[k] + 1) + y.grain
    drive.moving = speed * speed > MOVING * (noise + LINE_ERROR * survey.y_range * survey.y_range)
    return (speed if plant.b0 >= 0.0 else -speed) if drive.moving else 0.0


def gather(drive: Drive, survey: Survey, plant: Transfer) -> bool:
    """Add one piece to the block's drive. True once that is whole."""
    history = survey.history
    source = drive.source
    ticks = float(history.ticks[drive.block])
    length = float(history.ticks[source])
    wanted = ticks - drive.filled
    # y is read at the middle of its tick, where u starts.
    start = float(drive.lead) - plant.dead_time - 0.5 + drive.filled
    u = history.u.mean[source]
    rise = history.u.rise[source]
    if source == survey.first and start < -0.001:
        piece = min(wanted, -start)
        u = drive.before
        rise = 0.0
    else:
        piece = min(wanted, length - start)
        u += rise * (start + start + piece - length) / length
        rise *= piece / length
        if piece < wanted:
            drive.lead -= history.ticks[source]
            drive.source += 1
    if piece > 0.0:
        slope = 0.0
        if plant.direction != NO_FRICTION:
            speed = _speed(drive, survey, plant, (2.0 * drive.filled + piece) / ticks - 1.0)
            if drive.moving or abs(u) > plant.friction:
                slope = -1.0 if (speed if drive.moving else u) > 0.0 else 1.0
                if drive.moving and plant.direction == OF_Y:
                    # The speed may change its sign within the piece.
                    sweep = abs(history.y.rise[drive.block]) * piece / ticks
                    slope *= abs(speed) / max(sweep, abs(speed))
                u += slope * plant.friction
            else:
                u = rise = 0.0
        if drive.block == survey.first and drive.filled == 0.0:
            drive.v_origin = u
            drive.slope_origin = slope
        drive.filled += piece
        share = piece / drive.filled
        _lengthen(drive.v, share, u - drive.v_origin, rise)
        if plant.direction != NO_FRICTION:
            _lengthen(drive.slope, share, slope - drive.slope_origin, 0.0)
        drive.v_end = u - drive.v_origin + rise
    return not piece < wanted or drive.source > drive.block
