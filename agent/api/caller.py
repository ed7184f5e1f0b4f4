"""Sign-in for a route: give it a parameter `caller: Caller`.

Routes sign in by themselves because the platform's `enable_custom_route_auth` would close `/ui` on
Aegra, and leaves every path that starts with `/ui` open elsewhere.
"""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPBearer
from langgraph.store.base import BaseStore
from langgraph_sdk import Auth
from langgraph_sdk.client import LangGraphClient

from agent.auth.credentials import authenticate
from agent.servers import platform_store
from agent.servers.loopback import loopback_client

# Only tells the OpenAPI page to ask for a key.
_BEARER = HTTPBearer(auto_error=False, description="An API key or an OIDC token.")


@dataclass(frozen=True)
class SignedIn:
    user: str  # the storage id
    name: str  # as the user signed in
    store: BaseStore  # the whole store, with no authorisation
    client: LangGraphClient  # the platform's API, with this user's rights


async def signed_in(request: Request, _: Annotated[object, Depends(_BEARER)]) -> SignedIn:
    headers = {
        name: request.headers[name] for name in ("authorization", "x-api-key") if name in request.headers
    }
    try:
        user = await authenticate(headers)
    except Auth.exceptions.HTTPException as error:
        raise HTTPException(error.status_code, error.detail, error.headers) from error
    # Keys and tokens are ASCII, so a header that is not played no part, and httpx would refuse it.
    client = loopback_client(request.app, {name: value for name, value in headers.items() if value.isascii()})
    return SignedIn(user["identity"], user["display_name"], await platform_store(), client)


Caller = Annotated[SignedIn, Depends(signed_in)]
