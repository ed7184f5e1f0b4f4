from datetime import datetime
from zoneinfo import ZoneInfo

from tests.support.embeddings import EmbeddingService, Topics


def test_the_tool_takes_other_wordings_and_a_path_and_shows_dates(assistant):
    assistant.fs.write("/memories/me.md", "# 我\n对花生过敏")
    assistant.fs.put("/uploads/menu.txt", b"allergy advice")
    modified = datetime.fromisoformat(assistant.fs.walk("/memories/me.md")[0].modified_at)
    # These two zones never share a date.
    for also, zone in ((["过敏"], "Pacific/Kiritimati"), ("过敏", "Pacific/Pago_Pago")):
        assistant.fs.update_profile(timezone=zone)
        date = modified.astimezone(ZoneInfo(zone)).date()
        both = assistant.use("search_files", query="allergy", also=also)
        assert f"/memories/me.md:2 (changed {date})\n对花生过敏" in both and "allergy advice" in both
    assert "menu" not in assistant.use("search_files", query="allergy", also=["过敏"], path="/memories")
    assert "Use grep" in assistant.use("search_files", query="allergy", path="/workspace")
    assert "was not found" in assistant.use("search_files", query="allergy", path="/memories/none")


def test_the_tool_says_when_it_matched_words_only(start, monkeypatch):
    with EmbeddingService(Topics()) as service:
        for name, value in service.settings.items():
            monkeypatch.setenv(name, value)
        assistant = start()
        assistant.fs.write("/memories/me.md", "对花生过敏")
        assert assistant.use("search_files", query="What am I allergic to?").endswith("\n对花生过敏")
        service.status = 401
        answer = assistant.use("search_files", query="花生")
    assert "对花生过敏" in answer and answer.endswith("(HTTP 401), so this search matched words only.")
