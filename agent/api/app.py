"""The app that `langgraph.json` names. The server adds its own routes to it."""

from fastapi import APIRouter

from agent.api.startup import new_app

ROUTERS: list[APIRouter] = []

app = new_app()
for router in ROUTERS:
    app.include_router(router)
