"""Whatever bytes arrive, the answer is a result or an error that blames the input."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sratlas
from sratlas_proto import calls, requests, wire
from sratlas_proto.v1 import atlas_pb2 as pb
from sratlas_service.queries import Queries

X = np.linspace(1, 2, 6)
TREES = requests.Population(sratlas.parse(["sin(x0) + 2*x0", "where(x0, 1, x0)", "wobble(x0, 1)"]))
TEXTS = requests.Population(None, ["a + 1", "exp(a)"], "sympy", ["a"])
VALID = [
    (calls.NEAREST, requests.NearestRequest(TREES, x=X, k=2, effort=0.5)),
    (calls.NEAREST, requests.NearestRequest(outputs=X**2, x=X, columns=[0], run="r", y=X)),
    (calls.RANK_CLUSTERS, requests.RankClustersRequest(X, X, [0])),
    (calls.CLIMB, requests.ClimbRequest(X, X, starts=[3])),
    (calls.MEAN_DISTANCE, requests.MeanDistanceRequest(TREES, "hybrid")),
    (calls.DISTANCE_MATRIX, requests.DistanceMatrixRequest(TREES)),
    (calls.FREQUENT_SUBTREES, requests.FrequentSubtreesRequest(TREES)),
    (calls.DUPLICATES, requests.DuplicatesRequest(TEXTS)),
    (calls.RUN_SUMMARY, requests.RunSummaryRequest("../r")),
]


@pytest.fixture(scope="module")
def queries(sharded_path, tmp_path_factory):
    return Queries(sharded_path, tmp_path_factory.mktemp("runs"))


def put(queries, call, pieces):
    request_type, response_type = wire.message_types(call.name)
    with suppress(sratlas.InputError):
        result = queries.answer(call, wire.decode(pieces, request_type, call.request, True))
        reply = wire.decode(wire.encode(result, response_type), response_type, call.result, False)
        assert reply.build_id == result.build_id


@settings(max_examples=400)
@given(
    st.sampled_from(VALID),
    st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.integers(0, 255)), max_size=3),
    st.sampled_from([1, 1, 1, 2]),
)
def test_damaged_requests(queries, valid, changes, copies):
    call, request = valid
    [piece] = map(bytearray, wire.encode(request, wire.message_types(call.name)[0]))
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
    for call in (calls.NEAREST, calls.DISTANCE_MATRIX, calls.FREQUENT_SUBTREES, calls.DUPLICATES):
        request = wire.message_types(call.name)[0](population=pb.Population(trees=trees))
        put(queries, call, [request.SerializeToString()])
