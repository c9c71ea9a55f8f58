"""The physical plants by name."""

from loopid_dev.plants import held_back, motion, thermal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def find(name: str) -> "Any":
    modules = (thermal, motion, held_back)
    return next(getattr(module, name) for module in modules if hasattr(module, name))
