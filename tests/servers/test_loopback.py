import asyncio

import httpx
import pytest
from fastapi import FastAPI, Request
from fastapi.responses import StreamingResponse

from agent.servers.loopback import loopback_client

pytestmark = pytest.mark.anyio


def streaming(chunks):
    app = FastAPI()
    app.get("/")(lambda: StreamingResponse(chunks))
    return loopback_client(app, {}).http.client


async def test_a_request_arrives_whole_with_the_callers_headers():
    app = FastAPI()

    @app.post("/{name}")
    async def echo(name: str, q: str, request: Request):
        return [name, q, request.headers["x-api-key"], await request.json()]

    client = loopback_client(app, {"x-api-key": "k"})
    assert await client.http.post("/茶", params={"q": "a b"}, json={"n": 1}) == ["茶", "a b", "k", {"n": 1}]


async def test_a_chunk_arrives_before_the_end_and_hanging_up_stops_the_route():
    stopped = asyncio.Event()

    async def endless():
        try:
            yield b"first"
            await asyncio.Event().wait()
        finally:
            stopped.set()

    async with asyncio.timeout(30):
        async with streaming(endless()).stream("GET", "/") as response:
            assert await anext(response.aiter_raw()) == b"first"
            assert not stopped.is_set()
        await stopped.wait()


async def test_a_route_that_fails_midway_is_not_taken_for_complete():
    async def failing():
        yield b"half"
        raise RuntimeError("broken")

    logged = []
    asyncio.get_running_loop().set_exception_handler(lambda _, event: logged.append(event["exception"]))
    with pytest.raises(httpx.ReadError):
        await streaming(failing()).get("/")
    assert [str(error) for error in logged] == ["broken"]
