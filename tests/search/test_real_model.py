"""A real multilingual model behind a real server."""

import pytest

from tests.support.deepseek import FakeDeepSeek, obey
from tests.support.embeddings import EmbeddingService
from tests.support.servers import serve
from tests.support.turns import eventually, turn

pytestmark = pytest.mark.slow

FILES = {
    "/memories/me.md": "工号 QH0417，座位在 12 楼东区\n女儿上二年级\n对花生过敏\n护照 2028 年 5 月到期",
    "/uploads/policy.txt": "Visitors wear a red badge.\nReport a stolen laptop within 2 hours.",
}
ANSWERS = {
    "What am I allergic to?": "对花生过敏",
    "电脑被偷了怎么办": "Report a stolen laptop",
    "QH0417": "工号",
}


def search(http, question, **more):
    """Once embedding is done."""

    def settled():
        found = http.get("/search", params={"q": question, **more}).json()
        return None if found["note"] and found["note"]["code"] == "embeddings_pending" else found

    return eventually(settled)


def test_questions_find_answers_in_the_other_language_and_a_restart_embeds_nothing_again(tmp_path):
    from tests.support.minilm import MiniLM

    with FakeDeepSeek(obey) as fake, EmbeddingService(MiniLM()) as service:
        with serve(fake.env | service.settings, tmp_path) as server:
            http = server.http()
            for path, text in FILES.items():
                http.put(f"/files{path}", content=text).raise_for_status()
            assert service.texts == []
            # The first call loads the client, which on a busy machine can take longer than a search waits.
            eventually(lambda: not search(http, "hello")["note"])
            for question, answer in ANSWERS.items():
                assert search(http, question)["hits"][0]["text"].startswith(answer)
        with serve(fake.env | service.settings, tmp_path) as server:
            http = server.http()
            eventually(lambda: not search(http, "hello")["note"])
            shown = turn(server.client(), ("search_files", {"query": "What am I allergic to?"}))
            assert shown.startswith("/memories/me.md:") and "对花生过敏" in shown
            lines = [line for text in FILES.values() for line in text.split("\n")]
            assert [service.texts.count(line) for line in lines] == [1] * len(lines)
            thread = server.client().threads.create()["thread_id"]
            said = {"messages": [{"role": "user", "content": "我的猫叫年糕"}]}
            server.client().runs.wait(thread, "agent", input=said)
            for title in ("one", "two"):
                server.client().threads.update(thread, metadata={"title": title})
                best = search(http, "What is my cat called?", path="/")["hits"][0]
                assert title in best["path"] and "年糕" in best["text"]
            assert sum(text.startswith("User") and "年糕" in text for text in service.texts) == 1
            service.status = 503
            found = search(http, "花生")
            assert (found["hits"][0]["line"], found["note"]["code"]) == (3, "embeddings_unavailable")
