"""The command that serves an atlas."""

import logging
import os
import re
import signal
import sys
import time
from pathlib import Path

import click

from sratlas.cli import options
from sratlas_core import limits
from sratlas_core.errors import SratlasError
from sratlas_proto.tables import KEPT

_UNITS = {"M": 2, "G": 3, "T": 4}


def _bytes(context: click.Context, option: click.Parameter, text: str | None) -> int | None:
    """Read a size such as 4GB, 1.5g or 2GiB."""
    if text is None:
        return None
    if not (size := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *([MGT])(I?)B?", text.strip().upper())):
        raise click.BadParameter(f"give a number and its unit, such as 4GB or 1500MB, not {text!r}")
    return int(float(size[1]) * (1024 if size[3] else 1000) ** _UNITS[size[2]])


@click.command()
@options.path
@click.option("--listen", default="127.0.0.1:50051", help="Port 0 takes any free port.")
@options.runs
@click.option("--tls-cert", type=options.FILE, help="The server's certificate chain, as PEM.")
@click.option("--tls-key", type=options.FILE, help="Its private key.")
@options.token()
@click.option("--metrics", metavar="HOST:PORT", help="Offer Prometheus metrics here, on loopback.")
@click.option(
    "--max-calls", type=click.IntRange(1, 4096), default=limits.CALLS, help="More are refused."
)
@click.option(
    "--memory",
    metavar="SIZE",
    callback=_bytes,
    help="The memory budget, under which calls wait their turn.  [default: 4GB, more with over "
    "8 cores, and less on a small machine]",
)
@click.option("--tables", type=click.IntRange(1), default=KEPT, help="Atlases of tables to keep.")
def serve(
    path: Path, listen: str, runs: Path | None, tls_cert: Path | None, tls_key: Path | None,
    token: str | None, metrics: str | None, max_calls: int, memory: int | None, tables: int,
) -> None:  # fmt: skip
    """Answer queries over gRPC until interrupted. SIGHUP moves to a rebuilt atlas at PATH.

    An address beyond loopback takes TLS and a token. Without a token, recorded runs are private to
    the user who starts the server.
    """
    from sratlas_proto.addresses import TOKEN_VARIABLE
    from sratlas_service.serving.access import Access
    from sratlas_service.serving.monitoring import log
    from sratlas_service.serving.server import Server

    logging.basicConfig(format="%(asctime)s %(message)s")
    log.setLevel(logging.INFO)
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None if token is None else token
    signals: list[int] = []
    signal.signal(signal.SIGHUP, lambda number, _: signals.append(number))
    access = Access(tls_cert, tls_key, token)
    server = Server(path, listen, runs, access, metrics, max_calls, memory, tables)
    try:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        server.warm()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _: signals.append(number))
        if metrics:
            log.info("metrics at http://%s/metrics", server.monitor.address)
        click.echo(f"serving {path} on {server.address}")
        while set(signals) <= {signal.SIGHUP}:
            if not signals:
                time.sleep(0.1)  # a signal that reaches another thread does not wake this one
                continue
            signals.remove(signal.SIGHUP)
            try:
                server.reload()
            except (SratlasError, OSError) as error:
                log.error("keeping the old build: %s", error)
    finally:
        server.stop()


COMMANDS = (serve,)
