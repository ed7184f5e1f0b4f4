import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.cli.reference import PAGE, current_page

STACK = {"deepagents", "langchain", "langchain_core", "langgraph", "langgraph_sdk", "openai", "fastapi"}
CLIENTS = [
    "chat hello",
    "export",
    "adopt",
    "erase --yes",
    "prune",
    "changes",
    "undo 1a",
    "threads",
    "files ls",
    "files mv /memories/a /memories/b",
    "files put - /uploads/a",
    *(
        f"files {name} /memories/a"
        for name in ["cat", "get", "rm", "search", "log", "diff", "restore", "where"]
    ),
]


@pytest.mark.parametrize("arguments", [["--help"], ["files", "where", "--help"]])
def test_help_does_not_import_the_agent_stack(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "agent.cli", *arguments]
    timings = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in timings.splitlines()}
    assert "agent.cli.chat" in imported
    assert not imported & (STACK | {"psycopg", "agent.assembly"})


def test_the_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == current_page(), "Run: python -m tests.cli.reference"


def test_version(cli):
    assert version("deepshelf") in cli("--version").stdout


@pytest.mark.parametrize("command", CLIENTS)
def test_a_server_that_is_down_gives_one_line_and_its_own_exit_code(cli, command):
    result = cli(*command.split(), code=4)
    (line,) = result.output.splitlines()
    assert "deepshelf serve" in line
    assert (result.stdout, list(Path().iterdir())) == ("", [])


@pytest.mark.parametrize(
    ("options", "env_file", "cause"),
    [
        (["--url", "localhost"], "", "--url is not a usable URL"),
        (["--key", "钥匙"], "", "character that no key has"),
        ([], "DEEPSHELF_KEY", "Line 1 of .env"),
    ],
)
def test_a_bad_setting_gives_one_line(cli, options, env_file, cause):
    Path(".env").write_text(env_file)
    (line,) = cli("files", "ls", *options, code=1).output.splitlines()
    assert cause in line


def test_a_password_in_the_address_is_not_shown(cli, closed_port):
    assert "secret" not in cli("prune", "--url", f"http://me:secret@127.0.0.1:{closed_port}", code=4).output


def test_help_works_beside_a_broken_env_file(cli):
    Path(".env").write_text("not a setting")
    for command in ([], ["chat"], ["doctor"], ["files", "ls"]):
        assert "Usage:" in cli(*command, "--help").stdout


def test_the_skills_commands_read_the_env_file(cli):
    Path("mine").mkdir()
    Path(".env").write_text("DEEPSHELF_SKILLS_DIR=mine")
    assert "no skills here" in cli("skills", "check", code=1).stdout
