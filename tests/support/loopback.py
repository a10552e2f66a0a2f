"""HTTP servers on the loopback address, for tests of uploads and downloads."""

import base64
import gzip
import hashlib
import hmac
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self)
        self.close_connection = True
        try:
            reply = self.server.respond(self)
            if reply:
                self.send(*reply)
        except ConnectionError:
            pass

    def send(self, status, body, headers=()):
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, value)
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def stall(self):
        self.server.is_over.wait()

    def log_message(self, *_):
        pass

    do_GET = do_POST = do_DELETE = answer


def serve(case, respond, tls=None):
    """`respond` takes a request, and gives a status, a body and perhaps headers, or nothing."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.respond, server.requests, server.is_over = respond, [], threading.Event()
    server.url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    for cleanup in (server.server_close, server.shutdown, server.is_over.set):
        case.addCleanup(cleanup)
    for name in [name for name in case.environment if name.lower().endswith("_proxy")]:
        del case.environment[name]
    return server


def signed(payload, secret=b"secret"):
    def encode(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    start = b".".join(encode(json.dumps(part).encode()) for part in ({"alg": "HS256"}, payload))
    return (start + b"." + encode(hmac.digest(secret, start, hashlib.sha256))).decode()


class ProfileStore:
    """Answers as firefox-devtools/profiler-server does."""

    def __init__(self):
        self.profiles = {}

    def __call__(self, request):
        kind, _, version = request.headers.get("Accept", "").partition(";version=")
        if kind != "application/vnd.firefox-profiler+json" or float(version) != 1:
            return 406, "The header 'Accept' has the wrong value"
        if (request.command, request.path) == ("POST", "/compressed-store"):
            return self.store(request.body)
        if request.command == "DELETE" and request.path.startswith("/profile/"):
            return self.delete(request.path.rpartition("/")[2], request.headers["Authorization"])
        return 404, "Not Found"

    def store(self, body):
        if not body.startswith(b"\x1f\x8b") or not gzip.decompress(body).startswith(b"{"):
            return 400, "The payload isn't a gzipped JSON object."
        token = base64.b32encode(os.urandom(24)).decode().rstrip("=").lower()
        self.profiles[token] = body
        return 200, signed({"profileToken": token})

    def delete(self, token, authorization):
        if authorization != "Bearer " + signed({"profileToken": token}):
            return 403, "A valid authentication token is needed to execute this operation."
        if not self.profiles.pop(token, None):
            return 404, "That profile was most likely already deleted."
        return 200, "Profile successfully deleted."

    def text(self, link):
        return gzip.decompress(self.profiles[link.strip().rpartition("/")[2]]).decode()
