import functools
import http.server
import threading

import pytest


@pytest.fixture
def write(tmp_path):
    """Writes text, bytes or comma-separated rows to a file, and returns its path."""

    def write(content, name="facts.csv"):
        if not isinstance(content, str | bytes):
            content = "".join(",".join(map(str, row)) + "\n" for row in content)
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves the folder `root` on loopback at `url`, and lists what was asked for in `requests`."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            server.requests.append(self.path)

    (root := tmp_path / "served").mkdir()
    with http.server.HTTPServer(
        ("127.0.0.1", 0), functools.partial(Handler, directory=root)
    ) as server:
        server.root, server.url = root, f"http://127.0.0.1:{server.server_port}/"
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()
