"""The physical plants by name."""

from loopid_dev.plants import motion, thermal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def find(name: str) -> "Any":
    return next(getattr(module, name) for module in (thermal, motion) if hasattr(module, name))
