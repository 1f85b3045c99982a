"""What the stand-ins for Azure share: a recording server on 127.0.0.1, and a credential that asks no one."""

import json
import ssl
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import trustme
from azure.core.credentials import AccessToken

from rca_azure import credentials


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    parameters: dict[str, str]
    headers: Any
    body: Any

    @property
    def audience(self):
        """What the bearer token was issued for; None without one."""
        return self.headers.get("Authorization", "").removeprefix("Bearer token for ") or None


@dataclass(frozen=True)
class Response:
    status: int
    body: Any = b""
    """Bytes, or anything that is sent as JSON."""
    headers: dict[str, str] = field(default_factory=dict)


HANG_UP = Response(0)


def error(status, code, message, headers=None, **more):
    return Response(status, {"error": {"code": code, "message": message, **more}}, headers or {})


class FakeCredential:
    """Its tokens name their scope, so that a server can tell which one it was sent."""

    def __init__(self, lifetime=3600):
        self.lifetime, self.asked, self.closed = lifetime, [], False

    def get_token(self, *scopes, **options):
        self.asked.append(scopes[0])
        return AccessToken(f"token for {scopes[0]}", int(time.time()) + self.lifetime)

    def close(self):
        self.closed = True


def sign_in(monkeypatch, credential=None):
    """Puts a fake in the place of every credential."""
    credential = credential or FakeCredential()
    shared = credentials.SharedCredential(credential)
    monkeypatch.setattr(credentials, "credential", lambda config: shared)
    return credential


def trust(monkeypatch, folder):
    _authority().cert_pem.write_to_path(folder / "authority.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(folder / "authority.pem"))


@cache
def _authority():
    return trustme.CA()


class Loopback:
    """Subclasses define ``answer(request) -> Response``."""

    def __init__(self):
        self.url, self.requests, self._script = None, [], []

    def answer(self, request):
        raise NotImplementedError

    def inject(self, *faults, when=lambda request: True):
        """Each fault answers one later request. It is a Response, or a function of the sound Response's body."""
        self._script += [(when, fault) for fault in faults]

    def respond(self, request):
        self.requests.append(request)
        scripted = next((entry for entry in self._script if entry[0](request)), None)
        if scripted is None:
            return self.answer(request)
        self._script.remove(scripted)
        fault = scripted[1]
        return fault if isinstance(fault, Response) else Response(200, fault(self.answer(request).body))

    @contextmanager
    def running(self, *, tls=False):
        """Over plain HTTP the product sends no token and so needs no credential. Over TLS, see ``trust``."""
        with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
            server.owner = self

            if tls:
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                _authority().issue_cert("127.0.0.1").configure_cert(context)
                server.socket = context.wrap_socket(server.socket, server_side=True)
            self.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
            try:
                yield self
            finally:
                server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        content, target = self.rfile.read(int(self.headers.get("Content-Length", 0))), urlsplit(self.path)
        body = json.loads(content) if content else None
        request = Request(self.command, unquote(target.path), dict(parse_qsl(target.query)), self.headers, body)
        response = self.server.owner.respond(request)
        self.close_connection = response is HANG_UP or "Content-Length" in response.headers
        if response is HANG_UP:
            return
        content = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        self.send_response(response.status)
        usual = {"Content-Type": "application/json; charset=utf-8", "Content-Length": str(len(content))}
        for name, value in (usual | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = _serve

    def log_message(self, *_):
        pass
