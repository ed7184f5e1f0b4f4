"""A loopback proxy that counts what passes between a client and PostgreSQL."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from typing import NamedTuple
from urllib.parse import urlsplit

# A reply is held until the client has been silent this long, as a network would hold it. Otherwise a
# pipeline, which sends without waiting, would count as a number of round trips that varies from run to run.
_QUIET_SECONDS = 0.005


class Traffic(NamedTuple):
    round_trips: int
    bytes: int


class Proxy(socketserver.ThreadingTCPServer):
    """A round trip is a client speaking on a connection where the server spoke last. Bytes go both ways."""

    daemon_threads = True

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.port = urlsplit(url).port
        self.url = url.replace(f":{self.port}/", f":{self.server_address[1]}/")
        self._lock = threading.Lock()
        self._round_trips = self._bytes = 0

    def count(self, round_trips, size):
        with self._lock:
            self._round_trips += round_trips
            self._bytes += size

    def during(self, action):
        self._round_trips = self._bytes = 0
        action()
        return Traffic(self._round_trips, self._bytes)


@contextmanager
def counting(url):
    with Proxy(url) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.server.port)) as database:
            for end in (self.request, database):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._relay(self.request, database)

    def _relay(self, client, database):
        last = database
        while True:
            asking = last is client and select.select([client], [], [], _QUIET_SECONDS)[0]
            source = (asking or select.select([client, database], [], [])[0])[0]
            if not (data := source.recv(1 << 20)):
                return
            self.server.count(source is client and last is database, len(data))
            (database if source is client else client).sendall(data)
            last = source
