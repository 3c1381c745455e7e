"""What the serving tests share. They wait for a state, and never for a time."""

import queue
import time
from contextlib import contextmanager

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc


def eventually(condition):
    """Return a condition's first true value. The deadline only keeps a failure from hanging."""
    deadline = time.monotonic() + 300
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def channel_to(address):
    return grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])


def health(address):
    with channel_to(address) as channel:
        reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    return reply.ServingStatus.Name(reply.status)


@contextmanager
def unfinished(address):
    """Hold a place on a server, with a call whose request ends only when the block does."""
    pieces = queue.Queue()
    with channel_to(address) as channel:
        reply = channel.stream_stream("/sratlas.v1.AtlasService/Info")(iter(pieces.get, None))
        try:
            yield
        finally:
            pieces.put(None)
            list(reply)
