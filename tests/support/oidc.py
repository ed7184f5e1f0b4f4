"""An OIDC provider's key set on a loopback port, and tokens signed with it."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa


class Provider:
    issuer = "https://login.example.com/"
    audience = "deepshelf"

    def __init__(self):
        self.keys = {
            "RS256": rsa.generate_private_key(65537, 2048),
            "ES256": ec.generate_private_key(ec.SECP256R1()),
        }
        public = [
            jwt.get_algorithm_by_name(name).to_jwk(key.public_key(), as_dict=True) | {"kid": name}
            for name, key in self.keys.items()
        ]
        self.page = json.dumps({"keys": public}).encode()
        self.fetches = 0
        self.url = None

    @property
    def env(self):
        return {
            "DEEPSHELF_JWKS_URL": self.url,
            "DEEPSHELF_JWT_ISSUER": self.issuer,
            "DEEPSHELF_JWT_AUDIENCE": self.audience,
        }

    def token(self, sub, *, algorithm="RS256", key=None, kid=None, **claims):
        """A valid token, except for what the arguments change. A claim of None is left out."""
        claims = {"sub": sub, "iss": self.issuer, "aud": self.audience, "exp": time.time() + 600} | claims
        claims = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(claims, key or self.keys.get(algorithm), algorithm, {"kid": kid or algorithm})


@contextmanager
def oidc_provider():
    provider = Provider()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            provider.fetches += 1
            self.send_response(200)
            self.end_headers()
            self.wfile.write(provider.page)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        provider.url = f"http://127.0.0.1:{server.server_port}/{id(provider)}/jwks.json"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield provider
        finally:
            server.shutdown()
