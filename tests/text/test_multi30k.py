"""Downloads come from a server that each test starts. The real address is never used."""

import gzip
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from annotated_transformer.errors import UserError
from annotated_transformer.text import multi30k as module
from annotated_transformer.text.downloads import corpus_folder
from annotated_transformer.text.multi30k import load_multi30k, multi30k_available

FILES = {name: gzip.compress(f"{name}\nmüde\u2028\x85.\n".encode()) for name in module.SHA256}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.lstrip("/")
        self.server.requests.append(name)
        fault = self.server.fault if name == "val.de.gz" else None
        if fault == "hangs up":
            return
        self.send_response(404 if fault == "not found" else 200)
        self.send_header("Content-Length", str(len(FILES[name])))
        self.end_headers()
        body = {"cut short": FILES[name][:9], "wrong sum": FILES[name][::-1]}
        self.wfile.write(body.get(fault, FILES[name]))

    def log_message(self, *args):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as local:
        local.requests, local.fault = [], None
        monkeypatch.setattr(module, "URL", f"http://127.0.0.1:{local.server_port}")
        sums = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}
        monkeypatch.setattr(module, "SHA256", sums)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("MULTI30K_DIR", str(tmp_path / "새 폴더"))
        threading.Thread(target=local.serve_forever, args=[0.01], daemon=True).start()
        yield local
        local.shutdown()


def test_each_file_is_downloaded_once(server):
    assert not multi30k_available()
    assert server.requests == []
    corpus = load_multi30k()
    assert corpus.train == [("train.en.gz", "train.de.gz"), ("müde\u2028\x85.",) * 2]
    assert corpus.val[0] == ("val.en.gz", "val.de.gz")
    assert corpus.test[0] == ("test_2016_flickr.en.gz", "test_2016_flickr.de.gz")
    assert multi30k_available()
    assert load_multi30k() == corpus
    assert sorted(server.requests) == sorted(FILES)


@pytest.mark.parametrize("fault", ["not found", "hangs up", "cut short", "wrong sum"])
def test_a_failed_download_is_named_and_leaves_nothing_half_written(server, fault):
    server.fault = fault
    with pytest.raises(UserError, match=r"val\.de\.gz.*MULTI30K_DIR"):
        load_multi30k()
    kept = {path.name: path.read_bytes() for path in corpus_folder("multi30k").iterdir()}
    assert kept == {name: FILES[name] for name in ("train.en.gz", "train.de.gz", "val.en.gz")}
    server.fault = None
    assert len(load_multi30k().val) == 2


def test_a_damaged_file_is_refused_and_strays_are_ignored(server):
    corpus = load_multi30k()
    (corpus_folder("multi30k") / "._train.de.gz").write_bytes(b"\0\5\26\7")
    assert load_multi30k() == corpus
    (corpus_folder("multi30k") / "train.de.gz").write_bytes(FILES["val.de.gz"])
    with pytest.raises(UserError, match=r"train\.de\.gz has the wrong checksum"):
        load_multi30k()


def test_the_default_folder_is_in_the_users_cache(tmp_path, monkeypatch):
    monkeypatch.delenv("MULTI30K_DIR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert corpus_folder("multi30k") == tmp_path / "annotated_transformer" / "multi30k"


def test_the_real_splits_have_their_published_sizes(multi30k):
    assert [len(multi30k.train), len(multi30k.val), len(multi30k.test)] == [29_000, 1014, 1000]
    assert "\t" in multi30k.train[7365][1]  # a tab in a sentence does not shift the pairs
