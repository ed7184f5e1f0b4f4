"""The app that `langgraph.json` names. The server adds its own routes to it."""

from agent.api.startup import build_app

app = build_app()
