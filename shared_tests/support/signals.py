"""Inputs, and a linear model's answer to them in open and closed loop."""

import numpy as np


def held(rows, hold, levels=(-1.0, 1.0), seed=0):
    return np.repeat(np.random.default_rng(seed).choice(levels, rows // hold + 1), hold)[:rows]


def respond(model, u):
    """From rest at 0."""
    u = np.append(np.zeros(model.max_lag), u)
    return model.simulate(u, 0 * u)[model.max_lag :]


def under_pid(model, gains, setpoint, noise=0.0, load=0.0, dither=0.0, seed=0):
    """(u, y) from rest. The gains are for each tick, and the load is added at the plant's input."""
    (kp, ki, kd), rows, lags = gains, len(setpoint), model.max_lag
    noise = noise * np.random.default_rng(seed).standard_normal(rows)
    load, dither = np.broadcast_to(load, rows), np.broadcast_to(dither, rows)
    x, drive, record, integral, last = [0.0] * lags, [0.0] * lags, [], 0.0, 0.0
    for t in range(rows):
        pushed = sum(b * drive[-model.delay - k] for k, b in enumerate(model.b))
        x.append(pushed - sum(a * x[-1 - k] for k, a in enumerate(model.a)))
        y = x[-1] + noise[t]
        integral += ki * (setpoint[t] - y)
        u = kp * (setpoint[t] - y) + integral - kd * (y - last) + dither[t]
        drive.append(u + load[t])
        record.append((u, last := y))
    return np.array(record).T
