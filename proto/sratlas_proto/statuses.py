"""The gRPC status of each error, as servers send it and clients read it."""

import grpc

from sratlas_core.errors import (
    AccessError,
    BusyError,
    DeadlineError,
    InputError,
    LimitError,
    SratlasError,
    StoreError,
    UnavailableError,
)
from sratlas_proto.tables import NoTableError

STATUS_CODES: dict[type[SratlasError], grpc.StatusCode] = {
    InputError: grpc.StatusCode.INVALID_ARGUMENT,
    LimitError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    StoreError: grpc.StatusCode.FAILED_PRECONDITION,
    NoTableError: grpc.StatusCode.NOT_FOUND,
    DeadlineError: grpc.StatusCode.DEADLINE_EXCEEDED,
    UnavailableError: grpc.StatusCode.UNAVAILABLE,
    AccessError: grpc.StatusCode.UNAUTHENTICATED,
    SratlasError: grpc.StatusCode.INTERNAL,
}

REFUSAL = "sratlas-refusal"
"""The trailing metadata that says why the server itself answered UNAVAILABLE."""
REFUSALS: dict[str, type[UnavailableError]] = {"busy": BusyError, "not-ready": UnavailableError}


def status_of(error: SratlasError) -> grpc.StatusCode:
    """Return the status of an error's nearest class that has one."""
    return next(filter(None, map(STATUS_CODES.get, type(error).__mro__)))


def refusal_of(error: UnavailableError) -> tuple[str, str]:
    """Return the trailing metadata for an error."""
    return REFUSAL, next(name for name, kind in REFUSALS.items() if isinstance(error, kind))
