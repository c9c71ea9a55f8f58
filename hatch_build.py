"""Chooses the dependencies, so that a missing compiler never stops an install.

pip gives up at a dependency that has no wheel, and no environment marker tells musl from glibc, or
a 32-bit Raspberry Pi OS from the 64-bit kernel under it. The wheel tags of this computer do.
"""

from collections.abc import Iterable
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.tags import platform_tags


def dependencies(lists: dict[str, list[str]], platforms: Iterable[str]) -> list[str]:
    """Those of pyproject.toml's lists that a computer with these wheel tags can install."""
    platforms = list(platforms)
    linux = [tag for tag in platforms if "linux" in tag]
    glibc = [tag for tag in linux if tag.startswith("manylinux")]
    chosen = list(lists["everywhere"])
    if glibc or not linux:
        chosen += lists["not-on-musl"]
    if not linux or any(tag.endswith(("x86_64", "aarch64")) for tag in glibc):
        chosen += lists["not-on-musl-or-32-bit"]
    return chosen


class Dependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        metadata["dependencies"] = dependencies(self.config, platform_tags())
