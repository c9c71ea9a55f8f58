"""Replaces a virtual board's filesystem by a small real one in memory, until its next reset."""


def ram_disk(kind, blocks, size=512):
    """The code to run; `kind` is "VfsLfs2" or "VfsFat"."""
    return f"""
import os, vfs
class Disk:
    data = bytearray({blocks * size})
    def readblocks(self, n, buffer, offset=0):
        buffer[:] = self.data[n * {size} + offset : n * {size} + offset + len(buffer)]
    def writeblocks(self, n, buffer, offset=0):
        self.data[n * {size} + offset : n * {size} + offset + len(buffer)] = buffer
    def ioctl(self, request, argument):
        return {{4: {blocks}, 5: {size}}}.get(request, 0)
vfs.{kind}.mkfs(Disk())
vfs.umount("/")
vfs.mount(vfs.{kind}(Disk()), "/")
os.chdir("/")
"""
