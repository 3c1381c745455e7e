"""Getting an `Atlas`: from its folder, or from a server."""

from os import PathLike, fspath
from pathlib import Path
from typing import Any

from sratlas.atlas import Atlas
from sratlas_core.errors import InputError
from sratlas_proto.addresses import is_address


def open(path: str | PathLike[str], runs: str | PathLike[str] | None = None) -> Atlas:
    """Open an atlas, and answer its queries in this process.

    Parameters
    ----------
    path : str or path
        The atlas's folder, as `sratlas build` makes it.
    runs : str or path, optional
        The folder in which runs are recorded. By default it is PATH.runs, beside the atlas.

    Returns
    -------
    Atlas
        Its files are mapped into memory, so processes that open the same atlas share them.

    Raises
    ------
    StoreError
        If the atlas is missing or damaged, or needs a newer sratlas.

    Examples
    --------
    >>> with sratlas.open("default.atlas") as atlas:
    ...     print(atlas.nearest("2*sin(x0) + 1").expressions[0, 0])
    sin(x0)
    """
    from sratlas.embedded import Embedded

    return Atlas(Embedded(path, runs))


def connect(
    address: str = "127.0.0.1:50051",
    timeout: float | None = 300.0,
    wait: float = 10.0,
    *,
    token: str | None = None,
    ca: str | PathLike[str] | None = None,
) -> Atlas:
    """Connect to a server that `sratlas serve` has started.

    Parameters
    ----------
    address : str
        The server's HOST:PORT. Several servers, with commas between them, take the calls in turn.
    timeout : float or None
        The seconds that a call may take, unless it gives its own timeout. None sets no limit.
    wait : float
        How many seconds to wait for a server that is starting, restarting or busy.
    token : str, optional
        The server's token. By default it is read from the environment variable SRATLAS_TOKEN.
    ca : str or path, optional
        The file of the authority that signed the server's certificate. By default it is named by
        SRATLAS_CA. TLS is used if there is one, and always for a host other than loopback.

    Returns
    -------
    Atlas
        It has the same methods, and gives the same answers, as one from `open`.

    Raises
    ------
    UnavailableError
        If no server answers within `wait` seconds.
    AccessError
        If the server refuses the token, or its certificate is not trusted.

    Examples
    --------
    With `sratlas serve default.atlas` running:

    >>> with sratlas.connect("127.0.0.1:50051") as atlas:
    ...     print(atlas.nearest("2*sin(x0) + 1").expressions[0, 0])
    sin(x0)
    """
    from sratlas.remote import Remote

    return Atlas(Remote(address, timeout, wait, ca, token))


def locate(where: str | PathLike[str], runs: Path | None = None, **options: Any) -> Atlas:
    """Open a path, or connect to HOST:PORT with the options of `connect`."""
    remote = is_address(fspath(where)) and not Path(where).exists()
    if remote and runs:
        raise InputError("a server keeps runs in its own folder; give --runs to sratlas serve")
    return connect(fspath(where), **options) if remote else open(where, runs)
