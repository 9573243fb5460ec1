"""A running `fq web`, reached over HTTP or through Debian's Chromium."""

import json
import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx2

from fq.client import Client
from fq.protocol.wire import new_id

# Pages may name these hosts. They lead to this machine, and no other name resolves.
CHROMIUM_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"),
    *("--disable-sync", "--no-proxy-server"),
    "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE 127.0.0.2",
]


def launch_chromium(playwright):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Install Chromium."
    return playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)


class WebServer:
    def __init__(self, user, *flags, verify=True):
        self.user, self.flags = user, flags
        self.start(0)
        self.http = httpx2.Client(base_url=self.origin, trust_env=False, timeout=60, verify=verify)
        self.client = Client(user.work, user.env)

    def start(self, port=None):
        port = self.port if port is None else port
        self.process = self.user.start("web", "--no-open", "--port", port, *self.flags)
        self.link = self.process.stdout.readline().strip()
        assert "#pair=" in self.link, self.process.stderr.read()
        self.origin, self.port = self.link.partition("/#")[0], urlsplit(self.link).port

    def stop(self):
        """Gives what it wrote to standard error."""
        self.process.kill()
        said = self.process.communicate()[1]
        assert "Traceback" not in said, said
        return said

    def new_link(self):
        return self.user.run("web", "--no-open").stdout.splitlines()[0]

    def try_link(self, link):
        return self.http.post("/pair", content=link.partition("#pair=")[2], headers={"Origin": self.origin})

    def pair(self):
        self.token = self.try_link(self.link).json()["token"]
        self.http.headers.update({"Authorization": f"Bearer {self.token}", "Origin": self.origin})
        return self

    def get(self, path):
        response = self.http.get(path)
        assert response.status_code == 200, response.text
        return response.text

    def post(self, path, /, status=200, files=None, **fields):
        response = self.http.post(path, data={"key": new_id(), **fields}, files=files)
        assert response.status_code == status, response.text
        return response.json()

    @contextmanager
    def live(self, **query):
        with self.http.stream("GET", "/live", params=query) as response:
            assert response.status_code == 200
            found = (json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: "))
            yield filter(None, found)  # `changed` holds nothing
