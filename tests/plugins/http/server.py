"""A file server and a proxy on the loopback interface, with the faults that a test asks for."""

import contextlib
import gzip
import hashlib
import http.client
import select
import socket
import ssl
import subprocess
import threading
import time
from dataclasses import dataclass, field
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

HOST = "127.0.0.1"


def self_signed(folder, name=f"IP:{HOST}"):
    """A new certificate's file, and a server's context for it."""
    request = "openssl req -x509 -newkey ed25519 -nodes -days 2 -subj /CN=test -keyout key.pem"
    command = [*request.split(), "-out", "ca.pem", "-addext", f"subjectAltName={name}"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "ca.pem", folder / "key.pem")
    return folder / "ca.pem", context


@dataclass
class Fault:
    """What goes wrong with a file, for the next `times` requests."""

    times: float = float("inf")
    status: int | None = None
    headers: dict = field(default_factory=dict)
    cut_at: int | None = None  # closes the connection after so many bytes of the body
    stall_at: int | None = None  # falls silent there, until `Server.release` is set
    silent: bool = False  # sends not even the headers
    pause: float = 0  # between eighths of the body
    no_length: bool = False
    chunked: bool = False
    gzip: bool = False
    range_shift: int = 0
    ignores: tuple = ()  # request headers


@dataclass
class Request:
    path: str
    target: str
    headers: http.client.HTTPMessage
    status: int | None = None
    arrival: float = field(default_factory=time.monotonic)


class QuietHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        with contextlib.suppress(OSError):  # clients hang up, and are killed
            super().handle()

    def record(self):
        self.seen = Request(unquote(urlsplit(self.path).path), self.path, self.headers)
        self.server.requests.append(self.seen)

    def answer(self, status, headers):
        self.seen.status = status
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()


class Loopback(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, handler, tls=None):
        super().__init__((HOST, 0), handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{HOST}:{self.server_port}"
        self.requests = []
        self.release = threading.Event()
        self.stopped = False
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def stop(self):
        """Refuses connections from now on, but keeps the port from any other program."""
        if not self.stopped:
            self.stopped = True
            self.release.set()
            self.shutdown()
            self.socket.close()
            self.socket = socket.socket()
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            self.socket.bind(self.server_address)

    def __exit__(self, *error):
        self.stop()
        self.server_close()


class FileHandler(QuietHandler):
    def do_GET(self):
        self.record()
        fault = self.server.take_fault(self.seen.path)
        if fault.silent:
            self.server.release.wait()
        if fault.status or self.seen.path not in self.server.files:
            self.answer(fault.status or self.server.missing, {"Content-Length": 0} | fault.headers)
            return
        body = self.server.files[self.seen.path]
        headers = self.server.validators_of(self.seen.path)
        asked = {name: text for name, text in self.headers.items() if name not in fault.ignores}
        if asked.get("If-None-Match", "") == headers.get("ETag"):
            self.answer(304, headers)
            return
        status = 200
        if "Range" in asked and asked.get("If-Range") in (None, *headers.values()):
            start = int(asked["Range"].removeprefix("bytes=").rstrip("-")) + fault.range_shift
            if start >= len(body):
                self.answer(416, {"Content-Length": 0})
                return
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
            status, body = 206, body[start:]
        if fault.gzip:
            headers["Content-Encoding"], body = "gzip", gzip.compress(body, 1)
        if fault.chunked:
            headers["Transfer-Encoding"] = "chunked"
            body = b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body)
        else:
            headers |= {"Connection": "close"} if fault.no_length else {"Content-Length": len(body)}
        self.answer(status, headers)
        self.send_body(body, fault)

    def send_body(self, body, fault):
        if fault.cut_at is not None:
            self.close_connection, body = True, body[: fault.cut_at]
        if fault.stall_at is not None:
            self.wfile.write(body[: fault.stall_at])
            self.server.release.wait()
            body = body[fault.stall_at :]
        step = len(body) // 8 + 1
        for start in range(0, len(body), step):
            time.sleep(fault.pause)
            self.wfile.write(body[start : start + step])


class Server(Loopback):
    """`files` and `faults` are by path."""

    def __init__(self, tls=None):
        self.files, self.modified, self.faults = {}, {}, {}
        self.validators = {"ETag", "Last-Modified"}
        self.tag_prefix = ""
        self.missing = 404
        super().__init__(FileHandler, tls)

    def publish(self, folder, at="/net", modified=1e9):
        for file in folder.rglob("*"):
            if file.is_file():
                path = f"{at}/{file.relative_to(folder).as_posix()}"
                self.files[path], self.modified[path] = file.read_bytes(), modified
        return self.url + at

    def redirect(self, path, location):
        self.faults[path] = Fault(status=302, headers={"Location": location})

    def take_fault(self, path):
        fault = self.faults.get(path, Fault())
        fault.times -= 1
        return fault if fault.times >= 0 else Fault()

    def validators_of(self, path):
        known = {
            "ETag": f'{self.tag_prefix}"{hashlib.sha1(self.files[path]).hexdigest()}"',
            "Last-Modified": formatdate(self.modified.get(path, 0), usegmt=True),
        }
        return {name: known[name] for name in self.validators}

    def asked_for(self, name):
        return [request for request in self.requests if request.path.endswith(name)]

    def statuses(self, name):
        return [request.status for request in self.asked_for(name)]


class EndlessHandler(QuietHandler):
    """Sends far too much: "headers", a body of "stated" length, or one of no length."""

    def do_GET(self):
        self.record()
        self.close_connection = True
        if "headers" in self.path:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n")
        else:
            self.answer(200, {"Content-Length": 2**60} if "stated" in self.path else {})
        # It would end in time, even if nothing stopped it.
        for _ in range(1024):
            self.wfile.write(b"More: %b\r\n" % (b"x" * 32768))


class ProxyHandler(QuietHandler):
    """Passes everything to the proxy's one server, whatever host the request names."""

    def do_GET(self):
        self.record()
        upstream = http.client.HTTPConnection(*self.server.upstream.server_address)
        with contextlib.closing(upstream):
            upstream.request("GET", self.seen.path)
            response = upstream.getresponse()
            body = response.read()
        self.answer(response.status, {"Content-Length": len(body)})
        self.wfile.write(body)

    def do_CONNECT(self):
        self.record()
        self.close_connection = True
        with socket.create_connection(self.server.upstream.server_address) as upstream:
            self.answer(200, {})
            other = {upstream: self.connection, self.connection: upstream}
            while True:
                ready = select.select(list(other), [], [])[0][0]
                if not (data := ready.recv(65536)):
                    return
                other[ready].sendall(data)


class Proxy(Loopback):
    def __init__(self, upstream):
        self.upstream = upstream
        super().__init__(ProxyHandler)
