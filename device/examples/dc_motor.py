"""Holds a DC motor at 15 revolutions a second, and tunes itself.

GP14 and GP15 go to the two inputs of an H-bridge such as a DRV8833, and the encoder's channels to
GP2 and GP3. Let the shaft turn freely. It is for a Raspberry Pi Pico; README.md beside it covers
other boards.
"""

from machine import PWM, Pin, disable_irq, enable_irq

from uloopid import SelfTuningPID, run_loop

DT = 0.02
PULSES_PER_TURN = 200

pid = SelfTuningPID(DT, limits=(-1, 1))


def stopped_pwm(pin: int) -> PWM:
    pwm = PWM(Pin(pin))
    pwm.duty_u16(0)  # on some boards a PWM starts at 50%
    pwm.freq(20_000)
    return pwm


forward, backward = stopped_pwm(14), stopped_pwm(15)
channel_a, channel_b = Pin(2, Pin.IN, Pin.PULL_UP), Pin(3, Pin.IN, Pin.PULL_UP)
pulses = 0


def count(_: Pin) -> None:
    global pulses
    pulses += -1 if channel_b.value() else 1


def turns_per_second() -> float:
    global pulses
    state = disable_irq()  # or a pulse could come between reading and clearing
    seen, pulses = pulses, 0
    enable_irq(state)
    return seen / (PULSES_PER_TURN * DT)


def drive(u: float) -> None:
    forward.duty_u16(int(max(u, 0) * 65535))
    backward.duty_u16(int(max(-u, 0) * 65535))


try:
    channel_a.irq(count, Pin.IRQ_RISING, hard=True)
    run_loop(pid, read=turns_per_second, write=drive, setpoint=15)
finally:
    channel_a.irq(None)
