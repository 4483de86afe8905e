"""Downloads, from a server on this machine: whole and checked, or not at all."""

import hashlib
import http.server
import io
import threading
import urllib.error
import zipfile

import pytest

import glassgrad as gg
from glassgrad import hub

HUBCONF = '''
def ramp(count):
    """Count up."""
    return list(range(count))
'''


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if (body := self.server.files.get(self.path)) is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", len(body) + ("cut" in self.path))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked = {}, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("TORCH_HOME", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("glassgrad.hub._repositories._GITHUB", server.url)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def checkpoint():
    gg.save({"w": gg.arange(3)}, file := io.BytesIO())
    return file.getvalue()


def zipped(name, contents):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(name, contents)
    return file.getvalue()


@pytest.mark.parametrize("in_archive", [False, True])
def test_weights_are_downloaded_once(server, tmp_path, in_archive):
    body = zipped("net.pth", checkpoint()) if in_archive else checkpoint()
    name = f"net-{hashlib.sha256(body).hexdigest()[:8]}.pth"
    server.files[f"/{name}"] = body

    for _ in range(2):
        weights = hub.load_state_dict_from_url(f"{server.url}/{name}", check_hash=True)
        assert weights["w"].tolist() == [0, 1, 2]

    assert len(server.asked) == 1
    assert [path.name for path in (tmp_path / "hub/checkpoints").iterdir()] == [name]


@pytest.mark.parametrize(
    ("name", "error", "phrase"),
    [
        ("net-00000000.pth", RuntimeError, "invalid hash value"),
        ("cut.pth", OSError, "ended after"),
        ("absent.pth", urllib.error.HTTPError, "404"),
    ],
)
def test_a_failed_download_leaves_no_file(server, tmp_path, name, error, phrase):
    server.files.update(dict.fromkeys(["/net-00000000.pth", "/cut.pth"], checkpoint()))

    with pytest.raises(error, match=phrase):
        hub.load_state_dict_from_url(f"{server.url}/{name}", check_hash=True)

    assert not list((tmp_path / "hub/checkpoints").iterdir())


def test_a_failed_download_keeps_the_old_file(server, tmp_path):
    server.files["/new"] = b"new"
    (old := tmp_path / "données").write_bytes(b"old")

    with pytest.raises(RuntimeError, match="invalid hash"):
        hub.download_url_to_file(f"{server.url}/new", old, "ff")

    assert old.read_bytes() == b"old"


def test_a_repository_needs_consent_and_is_then_cached(server, monkeypatch):
    server.files["/me/nets/archive/refs/tags/v1.zip"] = zipped("nets-1/hubconf.py", HUBCONF)
    monkeypatch.setattr("builtins.input", lambda question: "n")

    with pytest.raises(RuntimeError, match="Untrusted"):
        hub.load("me/nets:v1", "ramp", 2)
    assert not server.asked
    assert hub.load("me/nets:v1", "ramp", 2, trust_repo=True) == [0, 1]
    server.files.clear()
    assert (hub.list("me/nets:v1"), hub.help("me/nets:v1", "ramp")) == (["ramp"], "Count up.")
    with pytest.raises(ValueError, match="Cannot find v1"):
        hub.list("me/nets:v1", force_reload=True)
    assert hub.load("me/nets:v1", "ramp", count=1) == [0]


def test_a_folder_has_entry_points(tmp_path):
    (tmp_path / "hubconf.py").write_text(HUBCONF)

    assert hub.load(str(tmp_path), "ramp", 3, source="local") == [0, 1, 2]
    with pytest.raises(RuntimeError, match="Cannot find callable slope"):
        hub.load(str(tmp_path), "slope", source="local")
