"""Who is calling: an API key, an OIDC token, or the one user of a local server."""

import asyncio
import hmac
import logging
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypeGuard

import jwt
from langgraph_sdk import Auth

from agent.identity import LOCAL, user_id
from agent.servers.platform import is_local
from agent.servers.users import sign_in_settings
from agent.settings import Settings
from agent.text import unstorable

logger = logging.getLogger(__name__)

NO_SIGN_IN = (
    "Other machines can reach this server, so it needs sign-in. Set DEEPSHELF_API_KEYS=name:key, or "
    "DEEPSHELF_JWKS_URL, DEEPSHELF_JWT_ISSUER and DEEPSHELF_JWT_AUDIENCE."
)

# No HMAC: the keys are public, so anyone could sign with them.
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)] + ["EdDSA"]
_CLOCK_SKEW_SECONDS = 30


async def authenticate(headers: Mapping[Any, Any]) -> Auth.types.MinimalUserDict:
    settings = sign_in_settings()
    if not settings.has_sign_in:
        if not is_local():
            raise refusal(NO_SIGN_IN)
        return {"identity": LOCAL, "display_name": LOCAL}
    secret = _secret(headers)
    return known_as(_key_holder(secret, settings) or await _token_subject(secret, settings))


def known_as(name: str) -> Auth.types.MinimalUserDict:
    """Under the opaque id: Aegra files the store API's items under the identity."""
    return {"identity": user_id(name), "display_name": name}


def is_name(name: object) -> TypeGuard[str]:
    return isinstance(name, str) and bool(name.strip()) and not unstorable(name)


def as_text(headers: Mapping[Any, Any]) -> dict[str, str]:
    # LangGraph's server passes bytes and Aegra passes text.
    return {_text(name).lower(): _text(value).strip() for name, value in headers.items()}


def _secret(headers: Mapping[Any, Any]) -> str:
    found = as_text(headers)
    scheme, _, bearer = found.get("authorization", "").partition(" ")
    secret = bearer.strip() if scheme.lower() == "bearer" else found.get("x-api-key", "")
    if not secret:
        raise refusal("Sign in: send your key or token as `Authorization: Bearer ...`, or as `x-api-key`.")
    return secret


def _text(value: str | bytes) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else value


def _key_holder(secret: str, settings: Settings) -> str | None:
    given = secret.encode()
    names = [name for key, name in settings.api_keys.items() if hmac.compare_digest(key.encode(), given)]
    return names[0] if names else None


async def _token_subject(token: str, settings: Settings) -> str:
    if not settings.jwks_url or token.count(".") != 2:
        raise refusal("This server does not know that key.")
    try:
        key = await asyncio.to_thread(_signing_key, settings.jwks_url, token)
        claims = jwt.decode(
            token,
            key,
            algorithms=_ALGORITHMS,
            issuer=settings.jwt_issuer,
            audience=settings.jwt_audience,
            leeway=_CLOCK_SKEW_SECONDS,
            options={"require": ["exp", "sub"]},
        )
    except jwt.PyJWTError as error:
        reason = str(error).encode("ascii", "replace").decode()[:200]
        raise refusal(f"The token was refused: {reason}.") from error
    subject = claims["sub"]
    if not is_name(subject):
        raise refusal("The token was refused: its `sub` claim is not a name.")
    return subject


def _signing_key(url: str, token: str) -> jwt.PyJWK:
    provider = _provider(url)
    try:
        provider.get_signing_keys()
    except (jwt.PyJWTError, OSError, ValueError) as error:
        raise _outage(error) from error
    try:
        return provider.get_signing_key_from_jwt(token)
    except (jwt.PyJWKClientConnectionError, jwt.PyJWKSetError, OSError, ValueError) as error:
        raise _outage(error) from error


def _outage(error: Exception) -> Auth.exceptions.HTTPException:
    """Not 401, on which a client would throw away a good token."""
    logger.warning("Cannot get signing keys from DEEPSHELF_JWKS_URL: %s", error)
    detail = "The server cannot get signing keys from DEEPSHELF_JWKS_URL. Try again."
    return Auth.exceptions.HTTPException(503, detail, {"Retry-After": "10"})


@lru_cache(maxsize=1)
def _provider(url: str) -> jwt.PyJWKClient:
    """Keeps the keys for five minutes, and asks again when a token names a new one."""
    # Some providers' firewalls turn away urllib's own User-Agent.
    return jwt.PyJWKClient(url, timeout=10, headers={"User-Agent": "deepshelf"})


def refusal(detail: str) -> Auth.exceptions.HTTPException:
    return Auth.exceptions.HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
