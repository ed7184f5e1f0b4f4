import base64
import io

import docx
import pytest

from agent import limits
from tests.support.deepseek import call

DATA = "姓名,部门\r\n王芳,市场部\r\n".encode("gbk")
TEXT = base64.b64encode(DATA).decode()


def attach(assistant, *blocks, thread="t1"):
    """What the model is sent."""
    assistant.say([{"type": "text", "text": "请看"}, *blocks], thread)
    return assistant.request[-1]


def file(name, data=DATA, mime_type="text/csv"):
    return {
        "type": "file",
        "base64": base64.b64encode(data).decode(),
        "mime_type": mime_type,
        "filename": name,
    }


def uploads(assistant):
    return {entry.path: assistant.fs.get(entry.path) for entry in assistant.fs.walk("/uploads")}


def test_each_form_of_a_file_block_is_saved_named_and_kept_out_of_the_thread(assistant):
    forms = [
        file("0.csv"),
        {"type": "file", "base64": TEXT, "mime_type": "text/csv", "extras": {"filename": "1.csv"}},
        {"type": "file", "source_type": "base64", "data": TEXT, "mime_type": "text/csv", "filename": "2.csv"},
        {"type": "file", "mimeType": "text/csv", "data": TEXT, "metadata": {"filename": "3.csv"}},
        {"type": "file", "file": {"file_data": f"data:text/csv;base64,{TEXT}", "filename": "4"}},
        {
            "type": "document",
            "title": "5",
            "source": {"type": "base64", "media_type": "text/csv", "data": TEXT},
        },
        {"type": "file", "url": f"data:text/csv;base64,{TEXT}", "filename": "6.csv"},
    ]
    sent = attach(assistant, *forms)
    assert uploads(assistant) == {f"/uploads/{n}.csv": DATA for n in range(len(forms))}
    assert sent.startswith("请看") and all(path in sent for path in uploads(assistant))
    assert TEXT not in str(assistant.state()["messages"])


@pytest.mark.slow
def test_a_document_can_be_read_in_the_same_turn(assistant):
    document, saved = docx.Document(), io.BytesIO()
    document.add_paragraph("违约金为百分之五")
    document.save(saved)
    assistant.fake.queue(call("read_file", file_path="/uploads/合同.docx"))
    assert "违约金为百分之五" in attach(assistant, file("合同.docx", saved.getvalue()))


def test_nothing_is_replaced_and_the_same_bytes_are_saved_once(assistant):
    assistant.fs.put("/uploads/a.csv", b"older")
    assistant.fs.put("/uploads/a (2).csv/inside", b"a folder")
    for thread in ("t1", "t2"):
        assert "/uploads/a (3).csv" in attach(assistant, file("a.csv"), thread=thread)
    assert uploads(assistant) == {
        "/uploads/a.csv": b"older",
        "/uploads/a (2).csv/inside": b"a folder",
        "/uploads/a (3).csv": DATA,
    }


def test_any_name_stays_inside_the_uploads(assistant):
    names = ["../memories/AGENTS.md", "C:\\Users\\王\\b.csv", "..", "c\n.csv", "长" * 400 + ".csv"]
    attach(assistant, *map(file, names))
    expected = ["AGENTS.md", "b.csv", "attachment.csv", "c.csv", "长" * 66 + ".csv"]
    assert set(uploads(assistant)) == {f"/uploads/{name}" for name in expected}


@pytest.mark.parametrize(
    ("block", "told"),
    [
        (file("a.csv") | {"base64": "not base64!"}, "was not saved: its data is damaged"),
        (file("a.csv", b"x" * 2000), "was not saved"),
        ({"type": "file", "url": "https://example.com/a.pdf"}, "is left out"),
    ],
)
def test_what_cannot_be_saved_is_said_and_the_turn_goes_on(start, monkeypatch, block, told):
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 1999)
    assistant = start()
    assert told in attach(assistant, block) and uploads(assistant) == {}
