"""The `.env` file of the working folder."""

import io
import os
from pathlib import Path

from dotenv import dotenv_values


def load_env_file(path: Path = Path(".env")) -> None:
    """Add the file's variables to the environment. An exported variable wins."""
    if path.is_file():
        for name, value in dotenv_values(stream=io.StringIO(path.read_text("utf-8-sig"))).items():
            if value and not os.environ.get(name):
                os.environ[name] = value
