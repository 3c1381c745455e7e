"""Whatever bytes arrive, the answer is a result or an error that blames the input."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sratlas
from sratlas_proto.calls import CALLS
from sratlas_proto.decoding import decode, decode_request
from sratlas_proto.encoding import encode
from sratlas_proto.population import Population
from sratlas_proto.v1 import atlas_pb2 as pb
from sratlas_service.queries import Queries

X = np.linspace(1, 2, 6)
TREES = Population(sratlas.parse(["sin(x0) + 2*x0", "where(x0, 1, x0)", "wobble(x0, 1)"]))
TEXTS = Population(None, ["a + 1", "exp(a)"], "sympy", ["a"])
VALID = [
    CALLS["Nearest"].request(population=TREES, x=X, k=2, effort=0.5),
    CALLS["Nearest"].request(outputs=X**2, x=X, columns=[0], run="r", y=X),
    CALLS["RankClusters"].request(x=X, y=X, columns=[0]),
    CALLS["Climb"].request(x=X, y=X, starts=[3]),
    CALLS["MeanDistance"].request(population=TREES, mode="hybrid"),
    CALLS["DistanceMatrix"].request(population=TREES),
    CALLS["FrequentSubtrees"].request(population=TREES),
    CALLS["Duplicates"].request(population=TEXTS),
    CALLS["RunSummary"].request(run="../r"),
]


@pytest.fixture(scope="module")
def queries(sharded_path, tmp_path_factory):
    return Queries(sharded_path, tmp_path_factory.mktemp("runs"))


def put(queries, call, pieces):
    with suppress(sratlas.InputError):
        result = queries.answer(decode_request(pieces, call))
        reply = decode(encode(result, call.response_type), call.response_type, type(result))
        assert reply.build_id == result.build_id


@settings(max_examples=400)
@given(
    st.sampled_from(VALID),
    st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.integers(0, 255)), max_size=3),
    st.sampled_from([1, 1, 1, 2]),
)
def test_damaged_requests(queries, valid, changes, copies):
    call = CALLS[valid.call]
    [piece] = map(bytearray, encode(valid, call.request_type))
    for place, byte in changes:
        piece[int(place * len(piece))] = byte
    put(queries, call, [bytes(piece)] * copies)


def arrays(elements):
    kinds = st.sampled_from(["uint8", "int32", "int64", "uint64", "float32", "float64"])

    def array(values, kind, shape, cut):
        data = np.array(values, np.int64).astype(kind).tobytes()
        return pb.Array(type=f"TYPE_{kind.upper()}", shape=shape, data=data[: len(data) - cut])

    shapes = (
        st.just([])
        | st.just([])
        | st.lists(st.sampled_from([0, 1, 2, 2**40, 2**64 - 1]), max_size=3)
    )
    return st.builds(
        array, st.lists(elements, max_size=6), kinds, shapes, st.sampled_from([0, 0, 0, 1])
    )


SYMBOLS = st.builds(
    pb.Symbol,
    kind=st.integers(0, 5),
    name=st.sampled_from(["", "add", "sin", "where", "é\n"]),
    arity=st.sampled_from([0, 0, 1, 2, 3, 2**32 - 1]),
    column=st.sampled_from([0, 0, 1, 2**31]),
)


@settings(max_examples=200)
@given(
    st.builds(
        pb.Trees,
        symbols=st.lists(SYMBOLS, max_size=4),
        nodes=arrays(st.integers(-1, 4)),
        lengths=arrays(st.integers(-1, 4)),
        values=st.none() | arrays(st.integers(-1, 2)),
        errors=st.dictionaries(st.integers(0, 5), st.text(max_size=2), max_size=1),
    )
)
def test_malformed_trees(queries, trees):
    for name in ("Nearest", "DistanceMatrix", "FrequentSubtrees", "Duplicates"):
        request = getattr(pb, f"{name}Request")(population=pb.Population(trees=trees))
        put(queries, CALLS[name], [request.SerializeToString()])
