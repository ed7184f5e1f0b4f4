import json

from tests.support.deepseek import steps
from tests.support.servers import BOB
from tests.support.turns import unique_word


def test_threads_are_listed_with_their_state_and_found_by_title_or_words(cli, team, monkeypatch):
    monkeypatch.setenv("DEEPSHELF_URL", team.url)
    monkeypatch.setenv("DEEPSHELF_KEY", BOB)
    word, title = unique_word(), unique_word()

    def ids(*arguments):
        return [thread["thread_id"] for thread in json.loads(cli("threads", "--json", *arguments).stdout)]

    spoken = json.loads(cli("chat", "--json", f"预算\x1b[2J{' and so on' * 9} {word}").stdout)["thread_id"]
    waiting = team.client(BOB).threads.create(metadata={"title": f"Mail {title}"})["thread_id"]
    mail = {"to": ["li@example.com"], "subject": "Hi", "body": "Hi"}
    cli("chat", "--thread", waiting, steps(("send_email", mail)), code=3)

    _, newest, older = cli("threads", "--limit", 2).stdout.splitlines()
    assert newest.startswith(waiting) and newest.endswith(f"needs approval  Mail {title}")
    assert older.startswith(spoken) and r"预算\x1b[2J and so on" in older
    assert (ids(word), ids(title[3:12].upper())) == ([spoken], [waiting])
    assert spoken in cli("files", "search", word, "--path", "/").stdout

    cli("recall", "off", spoken)
    assert ids(word) == []
    assert "out of recall" in cli("threads", "--limit", 2).stdout
