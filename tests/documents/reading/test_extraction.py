import random

import pytest

from agent import limits
from agent.documents import DocumentTooLargeError, Extracted, extract
from agent.documents.reading import dispatch
from agent.text import unstorable
from tests.documents.reading.builders import compound
from tests.support import office

FILES = {
    "docx": lambda: office.docx("预算已批准"),
    "xlsx": lambda: office.xlsx({"一月": [["预算已批准"]]}),
    "pptx": lambda: office.pptx(("标题", "预算已批准")),
    "pdf": lambda: office.pdf("预算已批准"),
    "html": lambda: "<!DOCTYPE html><p>预算<b>已</b>批准".encode("utf-16"),
    "eml": lambda: b"MIME-Version: 1.0\nSubject: =?gbk?B?1KTL49LRxfrXvA==?=\n\n",
    "rtf": lambda: rb"{\rtf1\ansi\ansicpg936 \'d4\'a4\'cb\'e3\'d2\'d1\'c5\'fa\'d7\'bc}",
    "zip": lambda: office.zipped({"a.txt": "预算已批准"}),
    "srt": lambda: "1\r\n00:00:01,000 --> 00:00:02,000\r\n预算<i>已</i>批准".encode("gbk"),
}


@pytest.mark.parametrize("kind", FILES)
def test_content_decides_over_a_wrong_extension(kind):
    result = extract("Q3 #2 [终稿].DOC", FILES[kind]())
    assert "预算已批准" in result.text
    assert result.problem is None


def test_a_csv_keeps_its_lines_and_names_the_assumed_encoding():
    result = extract("名单.CSV", '姓名;备注\r\n\r\n王芳;"迟到\r\n十分钟"\r\n'.encode("gbk"))
    assert result.text == '姓名;备注\n\n王芳;"迟到\n十分钟"\n'
    assert "GBK" in result.note


@pytest.mark.parametrize("name", ["README", "run.log", "export.xls", "notes.pdf", "a.eml"])
def test_plain_text_is_read_under_any_name(name):
    assert extract(name, "\ufeffa\t好\r\n".encode()) == Extracted("a\t好\n")


@pytest.mark.parametrize(
    "text", ["GIF89a is a format", "ID3 tags", "From: Ann\nTo: Bo\n\nHi", "See %PDF-1.7"]
)
def test_text_that_mentions_a_format_stays_text(text):
    assert extract("notes.txt", text.encode()) == Extracted(text)


def test_an_empty_file_says_so():
    assert extract("a.docx", b"") == extract("a.docx", office.docx()) == Extracted(note="The file is empty.")


@pytest.mark.parametrize("kind", ["png", "jpeg", "gif", "webp"])
def test_an_image_is_known_by_content_and_only_when_whole(kind):
    data = office.image(kind)
    assert extract("photo.txt", data) == Extracted(image_type=f"image/{kind}")
    cut = extract(f"photo.{kind}", data[:-9])
    assert cut.image_type is None
    assert "damaged" in cut.problem


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("a.docx", compound({"EncryptedPackage": b"x"}), "encrypted"),
        ("a.vsd", compound({"VisioDocument": b"x"}), "not supported"),
        ("a.doc", compound({"WordDocument": b"x"}), "damaged"),
        ("a.rtf", rb"{\rtf1 cut sh", "end is missing"),
        ("a.rar", b"Rar!\x1a\x07", "Zip the files"),
        ("a.docx", office.docx("x")[:-400], "damaged"),
        ("a.pdf", b"%PDF-1.7\nnothing follows", "damaged"),
        ("a.png", bytes(range(256)), "not .png"),
        ("a.bin", bytes(range(256)), "binary"),
        ("a.txt", "第一行\n第二行".encode()[:-1], "line 2"),
        ("a.html", "<p>第一行\n第二行".encode()[:-1], "line 2"),
    ],
    ids=lambda item: item if isinstance(item, str) else "",
)
def test_a_file_without_text_gets_a_reason(name, data, reason):
    result = extract(name, data)
    assert reason in result.problem
    assert (result.text, result.image_type) == ("", None)


def test_notes_and_problems_come_with_their_codes():
    assert extract("a.txt", b"").note_code == "empty"
    assert extract("a.csv", "部门,金额".encode("gbk")).note_code == "encoding_assumed"
    assert extract("a.pdf", office.pdf("x", password="open")).problem_code == "encrypted"
    both = extract("a.zip", office.zipped({"a.png": office.image(), "b.bin": bytes(range(256))}))
    assert (both.note_code, both.problem_code) == ("scanned_pages inner_files_not_read", None)


def test_one_line_may_fill_the_limit_but_not_pass_it():
    assert len(extract("a.txt", b"x" * limits.EXTRACTED_CHARS).text) == limits.EXTRACTED_CHARS
    with pytest.raises(DocumentTooLargeError, match="5,000,000 characters"):
        extract("a.txt", b"x" * (limits.EXTRACTED_CHARS + 1))


@pytest.mark.parametrize("kind", ["xlsx", "pdf", "eml", "html", "rtf", "zip"])
def test_random_damage_gives_storable_text_or_a_reason(kind):
    source, data = random.Random(0), FILES[kind]()
    for _ in range(40):
        at = source.randrange(len(data))
        result = dispatch.Reading().read(f"a.{kind}", data[:at] + source.randbytes(3) + data[at + 3 :])
        assert result.text or result.problem or result.note
        assert unstorable(result.text + (result.problem or "")) is None
