"""The app that `langgraph.json` names. The server adds its own routes to it."""

from agent.api import page
from agent.api.routes import account, archive, chat, files, revisions, search
from agent.api.startup import new_app

app = new_app()
for module in (files, revisions, search, archive, account, chat, page):
    app.include_router(module.router)
