"""The developer's choice of model, from the environment or `.env`. Their mail server and data stay out."""

import os

from dotenv import dotenv_values

from tests.support.servers import ROOT

_CHOICES = ("DEEPSHELF_MODEL", "DEEPSHELF_THINKING", "DEEPSHELF_COMPACT_AT_TOKENS", "DEEPSHELF_EMBEDDINGS")

# Read at import, since every test runs with the developer's keys removed.
LIVE = {
    name: value
    for name, value in {**dotenv_values(ROOT / ".env"), **os.environ}.items()
    if value
    and (name.startswith(_CHOICES) or not name.startswith(("DEEPSHELF_", "LANGSMITH_", "LANGCHAIN_")))
}
