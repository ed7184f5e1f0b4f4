"""The file of `mcpServers`, as other MCP clients write it."""

import json
import os
import re
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import AliasChoices, BaseModel, Field, TypeAdapter, ValidationError, model_validator

from agent.settings import SettingsError
from agent.text import NotTextError, decode

# Between a server's name and its tool's. No built-in tool has it, so none can be taken over.
JOINT = "__"


class Server(BaseModel):
    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = Field({}, repr=False)
    cwd: str = "."
    url: str | None = Field(None, repr=False, pattern="^https?://")
    headers: dict[str, str] = Field({}, repr=False)
    type: Literal["stdio", "http", "streamable_http", "streamable-http", "streamableHttp", "sse"] | None = (
        Field(None, validation_alias=AliasChoices("type", "transport"))
    )
    disabled: bool = False
    timeout: float = Field(60, gt=0)
    # All of its tools, or those named.
    auto_approve: bool | list[str] = Field(False, validation_alias="autoApprove")

    @model_validator(mode="after")
    def _is_reached_one_way(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either command or url")
        return self

    @property
    def connection(self) -> Any:
        """As LangChain's adapter takes it."""
        if self.command:
            return {"transport": "stdio", **self.model_dump(include={"command", "args", "env", "cwd"})}
        transport = "sse" if self.type == "sse" else "streamable_http"
        return {"transport": transport, "url": self.url, "headers": self.headers}


def read_servers(file: Path) -> dict[str, Server]:
    """By the name that their tools begin with."""
    where = f"DEEPSHELF_MCP_CONFIG names {file}"
    try:
        listed = json.loads(decode(file.read_bytes()).text)["mcpServers"]
        servers = TypeAdapter(dict[str, Server]).validate_python(_with_variables(listed))
    except OSError as error:
        raise SettingsError(f"{where}, which cannot be read: {error.strerror}.") from error
    except SettingsError as error:
        raise SettingsError(f"{where}, {error}") from None
    except ValidationError as error:
        # Not its own text, which quotes the values: they may be keys.
        problems = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise SettingsError(f"{where}, whose mcpServers cannot be used. {problems}.") from None
    except (NotTextError, ValueError) as error:
        raise SettingsError(f"{where}, which is not JSON: {error}.") from error
    except (KeyError, TypeError) as error:
        raise SettingsError(f'{where}, which has no "mcpServers".') from error
    for name in servers:
        if not re.fullmatch(r"[A-Za-z0-9-]+(_[A-Za-z0-9-]+)*", name) or len(name) > 30:
            raise SettingsError(
                f"{where}, with a server called {name!r}. Its tools are named after it, so use at most 30 "
                "ASCII letters, digits, hyphens and single underscores."
            )
    # The working folder differs between servers.
    return {
        name: server.model_copy(update={"cwd": str(file.parent / server.cwd)})
        for name, server in servers.items()
        if not server.disabled
    }


def _with_variables(value: Any) -> Any:
    """`${NAME}` is taken from the environment, which keeps keys out of the file."""
    if isinstance(value, dict) and value.get("disabled") is not True:
        return {key: _with_variables(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_with_variables, value))
    try:
        return (
            re.sub(r"\$\{(\w+)\}", lambda found: os.environ[found[1]], value)
            if isinstance(value, str)
            else value
        )
    except KeyError as error:
        raise SettingsError(f"which uses the variable {error}. Set it.") from None
