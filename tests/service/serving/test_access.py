"""TLS and tokens. The servers listen on loopback, under the same rules as anywhere."""

import json
import pickle

import pytest
import trustme
from deap import gp

import sratlas
from sratlas.engines import DeapAdapter
from sratlas_service.serving.access import Access
from sratlas_service.serving.server import Server
from tests import processes

TOKEN = "0123456789abcdef-secret"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("keys"), trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "other.pem")
    certificate.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    certificate.private_key_pem.write_to_path(folder / "key.pem")
    (folder / "token").write_bytes(f"\ufeff{TOKEN}\r\n".encode())
    return folder


@pytest.fixture(scope="module")
def address(path, keys):
    options = (
        "--tls-cert",
        keys / "cert.pem",
        "--tls-key",
        keys / "key.pem",
        "--token-file",
        keys / "token",
    )
    with (
        (keys / "log").open("w") as log,
        processes.serving(path, *options, log=log) as (_, address),
    ):
        yield address


def test_the_client_the_command_and_the_adapters_get_in(address, keys, monkeypatch):
    with sratlas.connect(address, token=TOKEN, ca=keys / "ca.pem") as atlas:
        assert atlas.nearest("2*x0").expressions[0, 0] == "x0"
        saved = pickle.dumps(atlas)
    assert TOKEN.encode() not in saved
    options = "--token-file", keys / "token", "--ca", keys / "ca.pem", "--format", "json"
    assert (
        json.loads(processes.run("nearest", address, "2*x0", *options).stdout)[0]["expression"]
        == "x0"
    )
    monkeypatch.setenv("SRATLAS_TOKEN", TOKEN)
    assert pickle.loads(saved).runs().names == ()
    monkeypatch.setenv("SRATLAS_CA", str(keys / "ca.pem"))
    pset = gp.PrimitiveSet("main", 1)
    tree = gp.PrimitiveTree([pset.mapping["ARG0"]])
    assert DeapAdapter(f"{address},{address}", pset).mean_distance([tree, tree]).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("token", "ca", "error", "cause"),
    [
        (None, "ca.pem", sratlas.AccessError, "token is missing"),
        (TOKEN + "x", "ca.pem", sratlas.AccessError, "token is wrong"),
        (TOKEN, "other.pem", sratlas.AccessError, "TLS with"),
        (TOKEN, None, sratlas.UnavailableError, "SRATLAS_CA"),
    ],
)
def test_others_are_kept_out(address, keys, token, ca, error, cause):
    with pytest.raises(error, match=cause):
        sratlas.connect(address, wait=0, token=token, ca=ca and keys / ca)


def test_the_log_has_a_line_a_call_and_nothing_that_was_sent(address, keys):
    before = len((keys / "log").read_text())
    with sratlas.connect(address, token=TOKEN, ca=keys / "ca.pem") as atlas:
        atlas.nearest(["secret_name + 1", "x0*8675309"])
        with pytest.raises(sratlas.InputError, match="secret_operator"):
            atlas.seed_population([1, 2, 3], [1, 2, 8675309], operators=["secret_operator"])
    log = (keys / "log").read_text()
    assert [line.split()[2:4] for line in log[before:].splitlines()] == [
        ["call=Info", "status=OK"],
        ["call=Nearest", "status=OK"],
        ["call=SeedPopulation", "status=INVALID_ARGUMENT"],
    ]
    assert "secret" not in log
    assert "8675309" not in log


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ((None, None, None), "takes TLS and a token"),
        ((None, None, TOKEN), "takes TLS and a token"),
        (("cert.pem", "key.pem", None), "takes TLS and a token"),
        (("cert.pem", "key.pem", "short"), "at least 16"),
        (("cert.pem", None, TOKEN), "both"),
        (("other.pem", "key.pem", TOKEN), "not a PEM certificate and its key"),
    ],
)
def test_a_server_refuses_to_listen_elsewhere_unprotected(path, keys, given, cause):
    certificate, key = (name and keys / name for name in given[:2])
    with pytest.raises(sratlas.InputError, match=cause):
        Server(path, "0.0.0.0:0", access=Access(certificate, key, given[2]))


def test_tls_and_a_token_are_enough_for_any_address(keys):
    assert Access(keys / "cert.pem", keys / "key.pem", TOKEN).check("0.0.0.0:50051") is None
