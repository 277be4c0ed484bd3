"""A loopback server that offers one folder as the Hugging Face Hub offers a repository."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving_as_hub(folder):
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    listing = [
        {"type": "file", "path": name, "size": len(content), "oid": "0"}
        for name, content in files.items()
    ]

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            is_listing = "/tree/" in self.path
            name = self.path.rpartition("/")[2]
            content = json.dumps(listing).encode() if is_listing else files.get(name, b"")
            if "/revision/" in self.path:
                siblings = [{"rfilename": name} for name in files]
                content = json.dumps({"id": "a/b", "sha": "a" * 40, "siblings": siblings}).encode()
            self.send_response(200 if content else 404)
            self.send_header("Content-Length", str(len(content)))
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("X-Repo-Commit", "a" * 40)
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
