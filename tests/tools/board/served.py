"""A board, as its page would use it."""

import http.client
import json
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

from processes import background, wait_until


@contextmanager
def serving(folder):
    Path(folder).mkdir(exist_ok=True)
    with background("board", folder, "--port=0", "--json") as server:
        yield json.loads(server.stdout.readline())


@contextmanager
def training(config, *words, out="runs/live"):
    with background("train", config, "train.steps=1e9", *words, "--out", out, "--quiet") as trainer:
        wait_until(Path(out, ".knurl-live").exists)
        yield trainer


@dataclass
class Board:
    url: str
    port: int
    token: str

    def request(self, path, body=None, status=200, **headers):
        usual = {"Origin": f"http://127.0.0.1:{self.port}", "X-Knurl-Token": self.token}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            sent = {name: value for name, value in (usual | headers).items() if value is not None}
            connection.request("POST" if body else "GET", path, body and json.dumps(body), sent)
            response = connection.getresponse()
            text = response.read()
        assert response.status == status, text
        return json.loads(text)

    def get(self, name, status=200, **query):
        return self.request(f"/api/{name}?{urlencode(query)}", status=status)

    def steer(self, action, status=200, run="live", **more):
        return self.request("/api/steer", {"id": run, "action": action, **more}, status)
