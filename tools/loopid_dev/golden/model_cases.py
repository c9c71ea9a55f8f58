"""The vectors for ARX, ARMAX and NARX. Each also checks `ready` and `holding` on every row."""

from collections.abc import Iterator

import numpy as np

from loopid_dev.golden import scenarios
from loopid_dev.golden.estimator_cases import Case
from loopid_dev.golden.scenarios import Record
from loopid_tools.verify import limits
from loopid_tools.verify.vector import Vector

TERMS = ["u[t-1]", "y[t-1]", "1", "y[t-1]^2", "u[t-2]*y[t-1]"]
# A residual is what is left of y, so it keeps few of float32's digits unless the noise is large.
LOUD = 0.4


def cases() -> Iterator[Case]:
    yield from _arx()
    yield from _quiet_spells()
    yield from _under_feedback()
    yield from _armax()
    yield from _narx()


def _arx() -> Iterator[Case]:
    vector = Vector(scenarios.excited(120), "ARX", 2, 2).false_start(45)
    vector.check("m.a,m.b,m.offset", limits.EXCITED, every=25)
    vector.check("m.error,m.predict()", limits.EXCITED, at=[60, 118], scale=4.0)
    yield "arx_excited", vector.check("m.gain,m.time_constant", limits.ADC_CENTRED, at=[119])

    vector = Vector(scenarios.excited(120), "ARX", 2, 3, delay=0, offset=False, memory=50)
    yield "arx_no_delay_no_offset", vector.check("m.theta", limits.EXCITED, every=25)

    vector = Vector(_spoiled(scenarios.excited(120)), "ARX", 2, 2, forgetting=0.99).resume(80)
    yield "arx_refusals_and_resume", vector.check("m.theta", limits.EXCITED, every=14).counters()

    vector = Vector(scenarios.coupled(110), "ARX", 1, 1, delay=(1, 2), inputs=2, outputs=2)
    yield "arx_two_by_two", vector.check("m.a,m.b,m.offset", limits.EXCITED, every=24)

    vector = Vector(scenarios.adc_counts(1000), "ARX", 2, 2, forgetting=0.999)
    yield "arx_adc", vector.check("m.a,m.b", limits.ADC_CENTRED, every=40, start=800)

    record = _spoiled(scenarios.adc_counts(700))
    vector = Vector(record, "ARX", 2, 2, decimate=10, prefilter=12)
    yield "arx_decimated", vector.check("m.a,m.b", limits.ADC_CENTRED, every=45).counters()

    vector = Vector(scenarios.excited(120), "ARX", 2, 2, window=21)
    yield "arx_window", vector.check("m.theta", limits.WINDOW, every=13)


def _quiet_spells() -> Iterator[Case]:
    for name, spell, memory in (
        ("arx_quiet_pi_loop", "pi", {"forgetting": 0.97}),
        ("arx_quiet_noiseless", "noiseless", {"forgetting": 0.97}),
        ("arx_window_quiet", "constant", {"window": 32}),
    ):
        record = scenarios.quiet_spell(spell, 200, before=90, after=120)
        vector = Vector(record, "ARX", 2, 2, **memory)
        yield name, vector.check("m.a,m.b", limits.AFTER_QUIET, every=50)


def _under_feedback() -> Iterator[Case]:
    vector = Vector(scenarios.unstable(130), "ARX", 1, 1)
    yield "arx_unstable", vector.check("m.a,m.b", limits.EXCITED, every=30)

    vector = Vector(scenarios.regulated(160), "ARX", 1, 1, delay=3)
    yield "arx_never_excited", vector.check("m.a,m.b", limits.ADC_CENTRED, at=[159])


def _armax() -> Iterator[Case]:
    vector = Vector(
        _spoiled(scenarios.excited(200, c=(0.6, 0.2), noise=LOUD / 4)), "ARMAX", 2, 2, 2
    )
    yield "armax_refusals", vector.check("m.a,m.b,m.c,m.offset", limits.EXCITED, every=25)

    vector = Vector(scenarios.excited(160, c=(-0.99,), noise=LOUD), "ARMAX", 2, 2, 1, memory=25)
    yield "armax_kept_stable", vector.check("m.theta", limits.EXCITED, every=9)

    record = scenarios.coupled(110, c=0.5, noise=LOUD)
    vector = Vector(record, "ARMAX", 1, 1, 1, delay=(1, 2), inputs=2, outputs=2)
    yield "armax_two_by_two", vector.check("m.a,m.b,m.c", limits.EXCITED, every=12, start=80)

    record = scenarios.excited(130, c=(0.6,), noise=LOUD)
    vector = Vector(record, "ARMAX", 2, 2, 1, window=40).resume(100)
    yield "armax_window_resume_large", vector.check("m.theta", limits.WINDOW, every=19)


def _narx() -> Iterator[Case]:
    vector = Vector(scenarios.nonlinear(110), "NARX", TERMS, forgetting=0.99)
    yield "narx_excited", vector.check("m.theta", limits.EXCITED, every=22)

    record = _spoiled(scenarios.nonlinear(150, c=0.5))
    record.u[120] = 2.0**26  # good for a linear model, but not once it is multiplied
    vector = Vector(record, "NARX", [*TERMS, "e[t-1]"])
    yield "narx_noise_and_refusals", vector.check("m.theta", limits.EXCITED, every=22).counters()


def _spoiled(record: Record) -> Record:
    """A NaN on the first tick, then single bad ticks and a run of three."""
    record.y[[0, 58]] = np.nan
    record.u[[59, 91]] = np.inf, np.nan
    record.y[[60, 104]] = -np.inf, 2.0**60
    return record
