import base64

import pytest

from agent.vfs.errors import BadContentError
from tests.support import office
from tests.support.stores import only

HEAD = "To: a@example.com\r\nMIME-Version: 1.0\r\nContent-Type: text/plain; charset="
BODY = base64.b64encode("月薪八千".encode()).decode()
MAIL = f"{HEAD}utf-8\r\nContent-Transfer-Encoding: base64\r\n\r\n{BODY}"
GBK = f"{HEAD}gbk\r\n\r\n本月的月薪八千元，请查收。".encode("gbk")


@only("in-memory")
def test_a_move_gives_no_file_the_name_of_another_format(fs):
    fs.write("/workspace/a.md", "# b")
    fs.write("/workspace/a.docx", "# b")
    fs.put("/workspace/a", b"# b")
    for old, endings in {".md": ".pdf .PDF .doc .png .zip", ".docx": ".md .doc .xlsx", "": ".docx"}.items():
        for ending in endings.split():
            with pytest.raises(BadContentError, match="converts nothing"):
                fs.move(f"/workspace/a{old}", f"/workspace/b{ending}")
    fs.move("/workspace/a.docx", "/workspace/a.bak")
    with pytest.raises(BadContentError):
        fs.move("/workspace/a.bak", "/workspace/a.doc")


@only("in-memory")
def test_a_wrong_ending_can_be_corrected_or_kept(fs):
    for old, new, data in [
        ("a.txt", "a.pdf", office.pdf("rent")),
        ("b.txt", "b.docx", office.docx("rent")),
        ("c", "c.png", office.image()),
        ("d.pdf", "e.pdf", b"text"),
    ]:
        fs.put(f"/uploads/{old}", data)
        fs.move(f"/uploads/{old}", f"/uploads/{new}")
        assert fs.get(f"/uploads/{new}") == data


@only("in-memory", "disk")
@pytest.mark.parametrize("data", [MAIL.encode(), GBK], ids=["base64", "gbk"])
def test_a_saved_mail_reads_as_mail_and_keeps_its_bytes(fs, data):
    for path in ("/memories/a.eml", "/workspace/a.eml"):
        fs.put(path, data)
        assert "月薪八千" in fs.load(path).text and "MIME" not in fs.load(path).text
        assert fs.get(path) == data and fs.grep("月薪", path).matches
    assert [hit.path for hit in fs.search("月薪")] == ["/memories/a.eml"]


def test_a_mail_is_changed_as_source_and_never_replaced_by_its_reading(assistant):
    def edit(old):
        return assistant.use("edit_file", **at, old_string=old, new_string="b@")

    at = {"file_path": "/memories/a.eml"}
    assistant.use("write_file", **at, content=MAIL)
    assert "月薪八千" in assistant.use("read_file", **at)
    assert "stored encoded" in edit("月薪")
    assert "stored encoded" in assistant.use("write_file", **at, content="To: a@example.com\n\n月薪")
    edit("a@")
    assert assistant.fs.get(at["file_path"]) == MAIL.replace("a@", "b@").encode()
    assistant.use("write_file", **at, content=MAIL)
    assert assistant.fs.get(at["file_path"]) == MAIL.encode()


@only("in-memory")
def test_drafts_in_plain_words_read_as_their_source(fs):
    drafts = {"html": "<html><p>a</p>", "srt": "1\n00:00:01,000 --> 00:00:02,000\na", "eml": "X-A: 1\n\na"}
    for ending, text in drafts.items():
        fs.write(f"/workspace/a.{ending}", text)
        assert fs.load(f"/workspace/a.{ending}").text == text
