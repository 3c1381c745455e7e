"""The codec and the rules, on the real proto and on messages that they have never seen."""

import inspect
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace as Fields

import numpy as np
import pytest

import sratlas
from sratlas_proto.addresses import host_and_port, is_address
from sratlas_proto.calls import CALLS, Call
from sratlas_proto.decoding import decode, decode_request
from sratlas_proto.encoding import encode
from sratlas_proto.population import Population
from sratlas_proto.v1 import atlas_pb2 as pb
from sratlas_service.answers import ANSWERS, Answer
from sratlas_service.binding import Bound

X = np.linspace(1, 2, 6)
PROTO = """
syntax = "proto3";
package trial;
import "sratlas_proto/v1/atlas.proto";

service Trial {
  rpc Tune(Options) returns (Outer);
  rpc Broken(AlwaysTrue) returns (Outer);
}
message Options {
  uint32 rounds = 1 [(sratlas.v1.rule).default = "5"];
  optional uint32 retries = 2 [(sratlas.v1.rule).default = "5"];
  optional double noise = 3 [(sratlas.v1.rule) = {default: "0.5", most: 1}];
  optional bool simplify = 4 [(sratlas.v1.rule).default = "true"];
  optional double threshold = 5;
}
message AlwaysTrue { bool simplify = 1 [(sratlas.v1.rule).default = "true"]; }
message Inner {
  optional double score = 1;
  uint32 count = 2;
  sratlas.v1.Mode mode = 3;
  sratlas.v1.Array weights = 4;
  sratlas.v1.Trees trees = 5;
  repeated Inner children = 6;
}
message Outer {
  Inner one = 1;
  repeated Inner many = 2;
  map<string, Inner> named = 3;
  repeated sratlas.v1.Array arrays = 4;
}
"""


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("proto")
    (folder / "trial.proto").write_text(PROTO)
    includes = ["-I.", f"-I{Path(pb.__file__).parents[2]}"]
    command = [sys.executable, "-m", "grpc_tools.protoc", *includes, "--python_out=."]
    subprocess.run([*command, "trial.proto"], cwd=folder, check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return import_module("trial_pb2")


def inner(**given):
    unset = dict.fromkeys(["score", "count", "mode", "weights", "trees", "children"])
    return Fields(unset | given)


def test_nested_messages_come_back_whole_across_pieces(trial):
    large, trees = np.arange(300_000.0).reshape(-1, 3), sratlas.parse(["2*x0", "("], strict=False)
    full = inner(score=0.0, count=3, mode="hybrid", weights=large, trees=trees, children=[inner()])
    sent = Fields(one=full, many=[inner(), full], named={"é": full}, arrays=[X, X[:0]])
    pieces = list(encode(sent, trial.Outer.DESCRIPTOR))
    assert len(pieces) > 3
    got = decode(pieces, trial.Outer.DESCRIPTOR, Fields)
    for copy in (got.one, got.many[1], got.named["é"]):
        assert (copy.score, copy.count, copy.mode) == (0.0, 3, "hybrid")
        np.testing.assert_array_equal(copy.weights, large)
        assert (sratlas.to_text(copy.trees[0]), copy.trees.errors) == (["2.0*x0"], trees.errors)
        assert copy.children == (got.many[0],) == (inner(count=0, children=()),)
    assert [array.tolist() for array in got.arrays] == [X.tolist(), []]


@pytest.mark.parametrize("one", [None, inner()])
def test_an_empty_message_is_told_from_a_missing_one(trial, one):
    sent, described = Fields(one=one, many=[], named={}, arrays=[]), trial.Outer.DESCRIPTOR
    assert (decode(encode(sent, described), described, Fields).one is None) == (one is None)


def test_zero_is_a_value_only_where_the_field_has_presence(trial):
    methods = trial.DESCRIPTOR.services_by_name["Trial"].methods_by_name
    call = Call(methods["Tune"])
    defaults = {"rounds": 5, "retries": 5, "noise": 0.5, "simplify": True, "threshold": None}
    zeros = {"retries": 0, "noise": 0.0, "simplify": False, "threshold": 0.0}
    for given in ({}, zeros):
        request = call.request(**given)
        assert vars(request) == defaults | given | {"call": "Tune"}
        assert decode_request(encode(request, call.request_type), call) == request
        raw = trial.Options(rounds=0, **given).SerializeToString()
        assert decode_request([raw], call) == request
    with pytest.raises(sratlas.InputError, match="rounds must be a whole number from 1"):
        call.request(rounds=0)
    with pytest.raises(TypeError, match="must be optional"):
        Call(methods["Broken"])


@pytest.mark.parametrize(
    ("name", "defaults"),
    [
        ("Nearest", {"k": 1, "effort": 1, "impute": None, "generation": 0}),
        ("RankClusters", {"top": 20, "members": 3, "columns": None}),
        ("SeedPopulation", {"size": 500, "max_length": 50, "max_depth": None, "effort": 1}),
        ("SeedPopulation", {"dialect": "infix", "operators": None, "random_state": 0}),
        ("Climb", {"climbs": 20, "patience": 0, "starts": None}),
        ("DistanceMatrix", {"mode": "structural"}),
        ("MeanDistance", {"mode": "structural"}),
        ("FrequentSubtrees", {"mode": "structural", "top": 20, "min_length": 2}),
        ("Duplicates", {"mode": "hybrid"}),
    ],
)
def test_a_raw_client_gets_the_defaults_that_v1_promised(name, defaults):
    call, array = CALLS[name], {"type": "TYPE_FLOAT64", "data": X.tobytes()}
    required = {field: array for field, rule in call.rules.items() if rule.required}
    request = decode_request([getattr(pb, f"{name}Request")(**required).SerializeToString()], call)
    assert {field: getattr(request, field) for field in defaults} == defaults


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"x": None}, "X is missing"),
        ({"y": None}, "y is missing"),
        ({"size": 2.5}, "size must be a whole number"),
        ({"size": None}, "size must be a whole number"),
        ({"size": 10**6}, "too many seeds"),
        ({"max_depth": 0}, "max_depth must be a whole number from 1"),
        ({"max_length": 2**32}, "max_length must be a whole number"),
        ({"random_state": -1}, "random_state must be a whole number from 0"),
        ({"random_state": 2**64}, "random_state must be a whole number from 0"),
        ({"effort": float("nan")}, "effort must be above 0 and at most 1,000"),
        ({"effort": 0}, "effort must be above 0"),
        ({"operators": "add"}, "operators must be a list"),
        ({"operators": []}, "operators is empty"),
        ({"dialect": "gplaern"}, "did you mean 'gplearn'"),
    ],
)
def test_what_cannot_be_sent_is_refused_by_name(given, message):
    with pytest.raises(sratlas.InputError, match=message):
        CALLS["SeedPopulation"].request(**{"x": X, "y": X} | given)


@pytest.mark.parametrize("name", CALLS)
def test_each_call_has_a_function_whose_parameters_can_all_be_filled(name):
    known = {*CALLS[name].rules, "index", "library", "views", "runs", "manifest"}
    known |= {"family", "tables"}
    row = ANSWERS[name]
    unfilled = row.bound.parameters.keys() - known - {"dialect", "variables"}
    parameters = inspect.signature(row.bound.function).parameters
    assert all(parameters[p].default is not inspect.Parameter.empty for p in unfilled)


def test_a_field_that_the_function_ignores_is_an_error():
    request = CALLS["Duplicates"].request(population=Population(texts=["x0"]))
    assert Bound(lambda population, mode: (len(population), mode))(request, {}) == (1, "hybrid")
    with pytest.raises(TypeError, match="no parameter for mode"):
        Bound(lambda population: None)(request, {})


def test_the_default_traits_of_a_call_are_safe():
    request = CALLS["ListRuns"].request()
    on_the_index = Answer("sratlas_search.ranking:rank_clusters")
    on_runs = Answer("sratlas_service.runs.summary:list_runs")
    assert (on_the_index.is_long(request), on_the_index.touches_runs(request)) == (True, False)
    assert (on_runs.is_long(request), on_runs.touches_runs(request)) == (False, True)


def test_addresses_are_told_from_paths():
    assert host_and_port(" [::1]:50051") == ("[::1]", 50051)
    assert is_address("localhost:99999")
    assert not any(map(is_address, ["a.atlas", "runs/a:1", ":1", "host:", "host:١"]))
    with pytest.raises(sratlas.InputError, match="HOST:PORT"):
        host_and_port("localhost:99999")
