"""Web servers on loopback, and an authority that is trusted beside the machine's own."""

import shutil
import ssl
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from .home import Home

WORD = "Welcome"
PAGE = f"<html><h1>{WORD}</h1>{'<p>All is well.</p>' * 200}</html>".encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Length", str(len(PAGE)))
        self.end_headers()
        self.wfile.write(PAGE)

    def log_message(self, *_: object) -> None:
        pass


def serve(home: Home, tls: ssl.SSLContext | None = None) -> int:
    """Gives the port."""
    server = home.cleanup.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    Thread(target=server.serve_forever, args=[0.05]).start()
    home.cleanup.callback(server.shutdown)
    return server.server_port


def certify_localhost(home: Home) -> ssl.SSLContext:
    """Programs in `home` get a copy of the machine's store with our authority added, so they pay
    for loading it as they would for a public site."""
    store = shutil.copytree("/etc/ssl/certs", home.path / "certs", symlinks=True)
    authority, authority_key = store / "bench.pem", home.path / "authority.key"
    leaf, key = home.path / "leaf.pem", home.path / "leaf.key"

    def issue(name: str, *options: object) -> None:
        new = "req -x509 -noenc -days 90 -newkey ec -pkeyopt ec_paramgen_curve:P-256".split()
        home.command("openssl", *new, "-subj", f"/CN={name}", *map(str, options)).output()

    issue("bench", "-out", authority, "-keyout", authority_key)
    issue(
        "localhost",
        *("-out", leaf, "-keyout", key, "-CA", authority, "-CAkey", authority_key),
        *("-addext", "subjectAltName=DNS:localhost", "-addext", "basicConstraints=CA:FALSE"),
    )
    bundle = store / "ca-certificates.crt"
    home.write(str(bundle), bundle.read_text() + authority.read_text())
    home.environment |= {"SSL_CERT_FILE": str(bundle), "SSL_CERT_DIR": str(store)}

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(leaf, key)
    return context
