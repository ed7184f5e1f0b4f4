"""A project that depends on Deepshelf: its graph, its routes and its sign-in."""

import os
import secrets
from pathlib import Path

from deepagents.backends import FilesystemBackend

from agent import Mount, build_agent, build_app, build_auth, build_backend

folder = FilesystemBackend(Path(__file__).with_name("handbook"))
files = build_backend(mounts=[Mount("/handbook", folder, "the company's rules", searchable=True)])


async def authenticate(headers: dict[str, str]) -> str | None:
    """Trusts the user's name from a gateway that knows the secret."""
    given, secret = headers.get("x-gateway-secret", ""), os.environ["GATEWAY_SECRET"]
    return (
        headers.get("x-user") if secret and secrets.compare_digest(given.encode(), secret.encode()) else None
    )


graph = build_agent(backend=files, without=["send_email"])
app = build_app(files)
auth = build_auth(authenticate)
