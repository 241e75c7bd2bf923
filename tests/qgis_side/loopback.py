"""A company's network in small: a package index under a private certificate, and a proxy that wants a password."""

import base64
import select
import socket
import ssl
import subprocess
import threading
import zipfile
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer

USER, PASSWORD = "anna", "p@ss:w/rd%21"


def make_wheel(folder, name, version="3.0"):
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        info = f"{name}-{version}.dist-info"
        wheel.writestr(f"{name}.py", f"VERSION = {version!r}")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")


def make_certificates(folder):
    """Writes authority.pem, and server.pem with its key."""
    request = ["openssl", "req", "-x509", "-nodes", "-days", "2", "-newkey", "rsa:2048"]
    authority = ["-subj", "/CN=Test authority", "-addext", "keyUsage=keyCertSign", "-keyout", "authority.key"]
    server = ["-subj", "/CN=index", "-CA", "authority.pem", "-CAkey", "authority.key", "-keyout", "server.key"]
    server += ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    for options, name in (authority, "authority.pem"), (server, "server.pem"):
        subprocess.run([*request, *options, "-out", name], cwd=folder, check=True, capture_output=True)


class Index(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        self.server.asked.append(self.path)


class Proxy(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        host, _, port = self.path.partition(":")
        if self.headers["Proxy-Authorization"] != "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode():
            return self.send_error(407)
        if host != "127.0.0.1":
            return self.send_error(403)
        self.server.asked.append(self.path)
        with socket.create_connection((host, int(port))) as index, suppress(OSError):
            self.send_response(200)
            self.end_headers()
            other = {index: self.connection, self.connection: index}
            while (ready := select.select(list(other), [], [], 10)[0]) and (data := ready[0].recv(65536)):
                other[ready[0]].sendall(data)

    def log_message(self, *_):
        pass


@contextmanager
def serving(handler, certificates=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.asked = []
        if certificates:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificates / "server.pem", certificates / "server.key")
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def index_of(folder):
    return serving(partial(Index, directory=folder), folder)
