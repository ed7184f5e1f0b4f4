import zipfile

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


def test_a_name_from_chinese_windows_is_read():
    data = office.zipped({"12345678.txt": "x"}).replace(b"12345678", "会议记录".encode("gbk"))
    assert read("a.zip", data).text == "## File 1: 会议记录.txt\nx\n"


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
