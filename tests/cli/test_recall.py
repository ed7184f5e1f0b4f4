import json

import pytest

from tests.cli.terminal import Terminal
from tests.support.servers import BOB
from tests.support.turns import unique


@pytest.fixture
def bob(cli, team_serve, monkeypatch):
    monkeypatch.setenv("DEEPSHELF_URL", team_serve.url)
    monkeypatch.setenv("DEEPSHELF_KEY", BOB)
    return team_serve.client(BOB)


@pytest.fixture
def quoted(cli, bob, team_serve):
    """A memory's path, and a thread that has its words."""
    path, words = f"/memories/{unique()}.md", unique()
    team_serve.http(BOB).put(f"/files{path}", content=words)
    thread = bob.threads.create(metadata={"title": words[:12]})["thread_id"]
    bob.runs.wait(thread, "agent", input={"messages": words})
    return path, thread, words[:12]


def test_forgetting_names_the_threads_and_a_command_that_takes_them_out_of_recall(cli, quoted):
    path, thread, title = quoted
    said = cli("files", "rm", "--forget", path).stderr
    assert f"{thread}  {title}" in said and title in cli("files", "ls", "/threads").stdout
    cli(*said.rpartition("deepshelf ")[2].split())
    assert title not in cli("files", "ls", "/threads").stdout
    cli("recall", "on", thread)
    assert title in cli("files", "ls", "/threads").stdout


def test_me_sets_shows_and_clears_the_zone(cli, bob):
    assert "Asia/Tokyo" in cli("me", "--timezone", "Asia/Tokyo").stdout
    assert "not a time zone" in cli("me", "--timezone", "Tokyo", code=1).stderr
    assert json.loads(cli("me", "--json").stdout)["timezone"] == "Asia/Tokyo"
    assert "the server's" in cli("me", "--timezone", "").stdout


@pytest.mark.slow
def test_at_a_terminal_forgetting_offers_to_take_them_out(bob, quoted):
    path, thread, _ = quoted
    with Terminal("files", "rm", "--forget", path) as terminal:
        terminal.answer(r"out of recall\? \[y/N\] ", "y")
        assert terminal.exit_code() == 0
    assert bob.threads.get(thread)["metadata"]["recall"] is False
