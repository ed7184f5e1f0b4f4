import zipfile
from io import BytesIO

import pytest

from agent import limits
from agent.documents import extract
from agent.documents.reading import dispatch
from tests.documents.reading.builders import read
from tests.support import office


def test_each_file_in_a_zip_is_read_under_its_name():
    files = {
        "资料/纪要.docx": office.docx("周五扩容"),
        "__MACOSX/资料/._纪要.docx": b"\0\5",
        "资料/": b"",
        "费用.csv": "部门,金额".encode("gbk"),
        "more.zip": office.zipped({"scan.pdf": office.image("PDF")}),
    }
    result = extract("a.zip", office.zipped(files))
    assert result.text.startswith(
        "## File 1: 资料/纪要.docx\n周五扩容\n\n## File 2: 费用.csv\n[Note: The file does"
    )
    assert "\n部门,金额\n" in result.text
    assert result.text.endswith("\n[Picture, not read as text: file 3, file 1, page 1]\n")
    assert result.note_code == "scanned_pages"


def named(raw, system):
    """A zip with one name in bytes that it does not call UTF-8."""
    info, saved = zipfile.ZipInfo("N" * len(raw)), BytesIO()
    info.create_system = system
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr(info, "x")
    return saved.getvalue().replace(info.filename.encode(), raw)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("会议记录", "gbk"),
        ("合同", "gbk"),
        ("放假通知", "gbk"),
        ("會議記錄", "big5"),
        ("学习", "utf-8"),
        ("März", "cp437"),
    ],
)
def test_a_name_from_windows_is_read(name, encoding):
    assert read("a.zip", named(f"{name}.txt".encode(encoding), 0)).text == f"## File 1: {name}.txt\nx\n"


def test_a_name_from_a_mac_is_read_as_it_is_typed_and_its_litter_is_left_out():
    assert read("a.zip", named("re\u0301sume\u0301.txt".encode(), 3)).text == "## File 1: résumé.txt\nx\n"
    assert read("a.zip", office.zipped({"a/._b.txt": b"\0\5", "b.txt": "x"})).text == "## File 1: b.txt\nx\n"


def test_a_file_that_cannot_be_unpacked_does_not_cost_the_others():
    saved = BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_LZMA) as archive:
        archive.writestr("a.txt", "hello " * 50)
        archive.writestr("b.txt", "fine")
    text = read("a.zip", saved.getvalue()[:48] + b"\xff" * 8 + saved.getvalue()[56:]).text
    assert "cannot be unpacked" in text and text.endswith("fine\n")


def test_a_zip_without_its_end_says_so():
    assert "cut off" in read("a.zip", office.zipped({"a.txt": "x"})[:-30]).problem


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (b"%PDF-1.7 cut", "damaged"),
        (b"x" * limits.EXTRACTED_CHARS, "5,000,000 characters"),
        (office.zipped({"b": office.zipped({"c": office.zipped({"d": "deep"})})}), "3 levels deep"),
    ],
    ids=["damaged", "long", "deep"],
)
def test_one_bad_file_does_not_cost_the_others(bad, reason):
    result = read("a.zip", office.zipped({"bad": bad, "good.txt": "fine"}))
    assert reason in result.text
    assert result.text.endswith("## File 2: good.txt\nfine\n")
    assert result.note_code == "inner_files_not_read"


def test_a_file_that_states_a_huge_size_is_not_unpacked():
    data = bytearray(office.zipped({"bomb.txt": "x"}))
    size_field = data.rindex(b"bomb.txt") - 22
    data[size_field : size_field + 4] = (2**31).to_bytes(4, "little")
    assert "limit of 300 MB" in read("a.zip", bytes(data)).text


def test_files_past_the_limit_on_their_number_are_not_passed_over_in_silence():
    result = read("a.zip", office.zipped({f"{n}.txt": "x" for n in range(dispatch.INNER_FILES + 1)}))
    assert "limit of 1,000 files" in result.text.splitlines()[-1]


def test_a_zip_with_a_password_says_so():
    data = bytearray(office.zipped({"a.txt": "x"}))
    data[data.rindex(zipfile.stringCentralDir) + 8] |= 1
    assert read("a.zip", bytes(data)).problem_code == "encrypted"
