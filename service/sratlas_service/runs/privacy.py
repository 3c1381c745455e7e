"""Who may read recorded runs on disk: their owner, or a group that shares them on purpose."""

import os
import stat
from contextlib import suppress
from pathlib import Path

_SHARED = stat.S_ISGID | stat.S_IRWXG
_NOT_THE_OWNER = stat.S_IRWXG | stat.S_IRWXO


def is_shared(folder: Path) -> bool:
    """Return whether a folder is set up for a group to work in, as `chmod g+rwxs` leaves it."""
    return folder.is_dir() and folder.stat().st_mode & _SHARED == _SHARED


def make_folder(folder: Path, shared: bool) -> None:
    """Create a folder for its owner alone, or for its group too. An existing one is left alone."""
    with suppress(FileExistsError):
        folder.mkdir(stat.S_IRWXU, parents=True)
        if shared:
            folder.chmod(stat.S_IRWXU | _SHARED)


def protect(*paths: Path, shared: bool) -> None:
    """Set the permissions of new files and folders, before they leave their scratch folder."""
    for path in paths:
        if path.is_dir():
            path.chmod(stat.S_IRWXU | (_SHARED if shared else path.stat().st_mode & stat.S_ISGID))
        else:
            path.chmod(0o660 if shared else 0o600)


def make_private(folder: Path) -> None:
    """Take other users' permissions from a folder and its contents, if it still grants any.

    Links, files of other owners and whatever cannot be changed are left as they are.
    """
    with suppress(OSError):
        found = folder.lstat()
        if found.st_uid != os.geteuid() or not found.st_mode & _NOT_THE_OWNER:
            return
        for _, folders, files, parent in os.fwalk(folder):
            for name in folders + files:
                _restrict(name, parent)
        _restrict(folder, None)


def _restrict(name: str | Path, parent: int | None) -> None:
    """Change a file through its descriptor, so that nobody can swap a link in for it."""
    with suppress(OSError):
        descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
        try:
            if (found := os.fstat(descriptor)).st_uid == os.geteuid():
                os.fchmod(descriptor, stat.S_IMODE(found.st_mode) & ~_NOT_THE_OWNER)
        finally:
            os.close(descriptor)
