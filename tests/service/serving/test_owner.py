"""On a server with no token, recorded runs are for the user who started it."""

import json
import os
import socket
import subprocess
import sys
import tempfile

import pytest

import sratlas
from sratlas_service.serving import owner
from sratlas_service.serving.access import Access
from sratlas_service.serving.server import Server

NOBODY, TOKEN = 65534, "0123456789abcdef"
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become a second user")

SECOND_USER = f"""
import json, os, sys
import sratlas, sratlas.embedded, sratlas.remote

atlas = sratlas.open(sys.argv[1], sys.argv[2]) if sys.argv[2:] else None
sratlas.parse("x0")
os.setgid({NOBODY}), os.setuid({NOBODY})
atlas, X, outcomes = atlas or sratlas.connect(sys.argv[1]), [1.0, 2, 3, 5], dict()
for name, ask in dict(
    list=lambda: atlas.runs().names,
    read=lambda: atlas.run_summary("secret plan").run,
    misspell=lambda: atlas.run_summary("secret pla").run,
    best=lambda: atlas.best_models().texts,
    front=lambda: atlas.model_front().texts,
    blocks=lambda: atlas.building_blocks().texts,
    record=lambda: len(atlas.nearest("x0", X, run="theirs", y=X)),
    delete=lambda: atlas.delete_run("secret plan"),
    query=lambda: atlas.nearest("2*x0", X).expressions[0, 0],
).items():
    try:
        outcomes[name] = ask()
    except sratlas.SratlasError as error:
        outcomes[name] = type(error).__name__ + ": " + str(error)
    if sys.argv[2:] and name == "misspell":
        break
print(json.dumps(outcomes))
"""


def second_user(*arguments, **environment):
    command = [sys.executable, "-c", SECOND_USER, *arguments]
    return json.loads(subprocess.check_output(command, env=os.environ | environment))


@as_root
def test_another_user_can_query_and_cannot_touch_runs(server, remote, keijzer):
    remote.nearest("x0", keijzer[0], run="secret plan", y=keijzer[1])
    try:
        outcomes = second_user(server.address)
        assert {"secret plan", "theirs"} & set(remote.runs().names) == {"secret plan"}
    finally:
        remote.delete_run("secret plan")
    assert outcomes.pop("query") == "x0"
    [refusal] = set(outcomes.values())
    assert refusal.startswith("AccessError: the runs on this server are private")
    assert "secret" not in refusal


@as_root
def test_a_token_grants_everything(path, keijzer, tmp_path):
    sratlas.open(path, tmp_path).nearest("x0", keijzer[0], run="secret plan", y=keijzer[1])
    server = Server(path, "127.0.0.1:0", tmp_path, Access(token=TOKEN))
    server.warm()
    try:
        outcomes = second_user(server.address, SRATLAS_TOKEN=TOKEN)
    finally:
        server.stop(0)
    assert [outcomes[name] for name in ("list", "record", "delete")] == [["secret plan"], 1, True]


@as_root
def test_another_user_is_told_that_the_folder_is_private(path, keijzer):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        sratlas.open(path, folder).nearest("x0", keijzer[0], run="secret plan", y=keijzer[1])
        [refusal] = set(second_user(path, folder).values())
    assert "private to another user" in refusal


@pytest.fixture(params=["sock_diag", "psutil"])
def method(request, monkeypatch):
    def unknown(*ends):
        raise OSError

    if request.param == "psutil":
        monkeypatch.setattr(owner, "_user_of", unknown)


@pytest.mark.parametrize(
    ("listen", "host", "peer"),
    [
        ("127.0.0.1", "127.0.0.1", "ipv4:127.0.0.1"),
        ("localhost", "::ffff:127.0.0.1", "ipv4:127.0.0.1"),
        ("[::1]", "::1", "ipv6:%5B::1%5D"),
        ("localhost", "::1", "ipv6:%5B::1%5D"),
    ],
)
def test_the_owner_is_known_only_while_connected(method, listen, host, peer, monkeypatch):
    try:
        bound = ("::1", socket.AF_INET6) if host == "::1" else ("127.0.0.1", socket.AF_INET)
        listener = socket.create_server((bound[0], 0), family=bound[1])
        caller = socket.create_connection((host, port := listener.getsockname()[1]))
    except OSError:
        pytest.skip("this machine has no IPv6")
    with listener, caller:
        known, peer = owner.Owner(f"{listen}:{port}"), f"{peer}:{caller.getsockname()[1]}"
        assert known.is_peer(peer)
        assert not known.is_peer("unix:")
        with monkeypatch.context() as patch:
            patch.setattr(os, "geteuid", lambda: 54321)
            assert not known.is_peer(peer)
        caller.close()
        assert not known.is_peer(peer)
