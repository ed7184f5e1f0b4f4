"""One user's way to servers that come and go."""

import random
import time
from contextlib import suppress

import httpx

from tests.support.servers import bearer

# In place of one process's address.
ANY = None

_PATIENCE_SECONDS = 240
_ANSWER_SECONDS = 90


class Connection:
    def __init__(self, urls, key, note):
        self.urls, self._note = urls, note
        self._http = httpx.Client(headers=bearer(key), timeout=_ANSWER_SECONDS, trust_env=False, verify=False)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._http.close()

    def send(self, method, route, url=ANY, **options):
        """Once, to any process that takes the connection."""
        for _ in attempts(f"{method} {route}"):
            for address in [url] if url else random.sample(self.urls, len(self.urls)):
                with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                    return self._request(method, address + route, options)
        return None

    def ask(self, route, method="GET", **options):
        """For what is safe to repeat."""
        for _ in attempts(f"{method} {route}"):
            with suppress(httpx.TransportError):
                if not (answer := self.send(method, route, **options)).is_server_error:
                    return answer
        return None

    def json(self, route, **options):
        return self.ask(route, **options).raise_for_status().json()

    def read(self, path, **params):
        """None if there is no such file."""
        answer = self.ask(f"/files{path}", params=params)
        return None if answer.status_code == 404 else answer.raise_for_status().content

    def _request(self, method, url, options):
        what = f"{method} {url} {options.get('json') or (options.get('content') or '')[:20]!r}"
        try:
            answer = self._http.request(method, url, **options)
        except httpx.TransportError as error:
            self._note(f"{what}: {error!r}")
            raise
        if method != "GET" or answer.is_server_error:
            self._note(f"{what}: {answer.status_code} {answer.text[:300]}")
        return answer


def attempts(what):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(0.2)
    raise TimeoutError(f"{what} did not succeed in {_PATIENCE_SECONDS} s")
