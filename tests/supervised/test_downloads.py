"""Named data sets, against a server on loopback."""

import functools
import gzip
import hashlib
import os
import struct
import tarfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from models import bars, refusal, train
from program import BUILD, run

FETCH = BUILD / "tests/test_fetch"
pytestmark = pytest.mark.parts("download")


class Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        self.server.asked.append(self.path)

    def copyfile(self, source, outputfile):
        outputfile.write(source.read()[: 10 if self.path.endswith("cut") else None])


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "site").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path / "site")) as site:
        site.asked, site.url = [], f"http://127.0.0.1:{site.server_port}"
        threading.Thread(target=site.serve_forever, args=[0.01]).start()
        yield site
        site.shutdown()


def fetch(server, name, *files, status=0):
    checksum = hashlib.sha256(Path("site", name).read_bytes()).hexdigest()
    return run(FETCH, f"{server.url}/{name}", checksum, "kept", *(files or [name]), status=status).stderr


def test_a_download_shows_its_progress_and_is_kept_whole(server):
    Path("site/file").write_bytes(os.urandom(2_500_000))
    assert "2.5 of 2.5 MB" in fetch(server, "file")
    assert [file.read_bytes() for file in Path("kept").iterdir()] == [Path("site/file").read_bytes()]


def test_only_the_wanted_files_are_taken_from_an_archive(server):
    Path("part").write_text("rows")
    with tarfile.open("site/set.tar.gz", "w:gz") as archive:
        for name in ("set/readme", "../up/train.bin", "set/test.bin"):
            archive.add("part", name)
    fetch(server, "set.tar.gz", "train.bin", "test.bin")
    assert {file.name: file.read_text() for file in Path("kept").iterdir()} == {"train.bin": "rows", "test.bin": "rows"}
    assert "it lacks other.bin" in fetch(server, "set.tar.gz", "other.bin", status=1)


def test_a_download_that_is_cut_off_leaves_nothing(server):
    Path("site/cut").write_bytes(bytes(1000))
    assert "990 bytes" in fetch(server, "cut", status=1)
    assert list(Path("kept").iterdir()) == []


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("mnist", "train-images-idx3-ubyte.gz"),
        ("fashion_mnist", "train-images-idx3-ubyte.gz"),
        ("cifar10", "cifar-10-binary.tar.gz"),
        ("cifar100", "cifar-100-binary.tar.gz"),
    ],
)
def test_a_missing_file_or_a_wrong_checksum_leaves_nothing(server, name, file):
    data = {"dataset": name, "mirror": server.url}
    assert "404" in refusal(data)
    Path("site", file).write_bytes(b"something else")
    assert f"{file} cannot be used: it has a wrong checksum" in refusal(data)
    assert list(Path("cache/knurl", name).iterdir()) == []


def test_files_that_are_there_are_not_downloaded(server):
    Path("cache/knurl/mnist").mkdir(parents=True)
    for split, count in [("train", 60), ("t10k", 20)]:
        pictures, labels = bars(count)
        images = struct.pack(">4I", 0x803, count, 8, 8) + pictures.tobytes()
        Path(f"cache/knurl/mnist/{split}-images-idx3-ubyte.gz").write_bytes(gzip.compress(images))
        Path(f"cache/knurl/mnist/{split}-labels-idx1-ubyte").write_bytes(
            struct.pack(">2I", 0x801, count) + bytes(labels)
        )
    assert train({"dataset": "mnist", "mirror": server.url})["metrics"]["rows"] == 20

    Path("here/cifar-100-binary").mkdir(parents=True)
    for name in ("train.bin", "test.bin"):
        Path("here/cifar-100-binary", name).write_bytes(
            b"".join(bytes([1, i % 2 * 99]) + bytes(3072) for i in range(8))
        )
    assert train({"dataset": "cifar100", "dir": "here", "mirror": server.url})["labels"] == ["0", "99"]
    assert server.asked == []
