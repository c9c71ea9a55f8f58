"""PID gains from a model: the public names of control/design.py."""

from uloopid.control.design import design_pid, design_weighted_pid, stability_margin

__all__ = ("design_pid", "design_weighted_pid", "stability_margin")
