"""One of each estimator and model, with rows to feed it, as source that MicroPython can run too."""

from loopid_dev.golden import scenarios


def _rows(record):
    return list(zip(*(column.tolist() for column in record), strict=True))


LEARNERS = {
    "rls": ("RLS(3, 0.99)", _rows(scenarios.regression(160, 3))),
    "window": ("FixedMemoryLS(3, 9)", _rows(scenarios.regression(160, 3))),
    "nlms": ("NLMS(3)", _rows(scenarios.regression(160, 3))),
    "polyfit": ("PolyFit(2)", _rows(scenarios.nonlinear(160))),
    "arx": ("ARX(2, 2, decimate=2)", _rows(scenarios.excited(160))),
    "arx_window": ("ARX(1, 2, window=13)", _rows(scenarios.excited(160))),
    "armax": ("ARMAX(1, 1, 1, [1, 2], inputs=2, outputs=2)", _rows(scenarios.coupled(160, c=0.5))),
    "narx": ("NARX(['1', 'y[t-1]^2', 'u[t-1]'])", _rows(scenarios.nonlinear(160))),
}
IMPORTS = "from uloopid import ARMAX, ARX, NARX, NLMS, RLS, FixedMemoryLS, PolyFit\n"


def make(name, rows=0):
    """The named learner, after its first `rows` rows."""
    source, record = LEARNERS[name]
    names = {}
    exec(f"{IMPORTS}learner = {source}", names)
    for row in record[:rows]:
        names["learner"].update(*row)
    return names["learner"]
