from pypdf.annotations import Text
from pypdf.generic import DictionaryObject, NameObject, TextStringObject

from agent.documents import Extracted, extract
from tests.support import office


def test_text_comes_by_page():
    data = office.pdf("合同\nParty A", "签字")
    assert extract("a.pdf", data) == Extracted("## Page 1\n合同\nParty A\n\n## Page 2\n签字\n")


def test_pages_without_text_are_named():
    assert "pages 2-3, 5" in extract("a.pdf", office.pdf("a", "", "", "b", "")).note


def test_a_scan_is_named():
    result = extract("a.pdf", office.image("PDF"))
    assert result.text == "## Page 1\n"
    assert "scanned" in result.note_code


def test_only_a_password_for_opening_stops_the_reader():
    assert "公开" in extract("a.pdf", office.pdf("公开", password="")).text
    assert "encrypted" in extract("a.pdf", office.pdf("秘密", password="open")).problem


def test_glyph_numbers_are_not_passed_off_as_text():
    result = extract("a.pdf", office.pdf("合同条款", mapped=False))
    assert result.text == "## Page 1\n"
    assert "fonts" in result.note_code


def test_ligatures_and_radicals_become_the_characters_people_search_for():
    assert extract("a.pdf", office.pdf("o\ufb03ce \u2f08\u2ea0，")).text == "## Page 1\noffice 人民，\n"


def test_a_damaged_page_does_not_cost_the_others():
    data = office.pdf("first", "second").replace(b"> Tj 0 -14 Td\nET", b"> Tj 0 -14 Td (x", 1)
    result = extract("a.pdf", data)
    assert "second" in result.text
    assert "page 1" in result.note


def test_form_answers_comments_and_attachments_are_not_lost():
    def fill(writer):
        field = {
            "/Subtype": NameObject("/Widget"),
            "/T": TextStringObject("Name"),
            "/V": TextStringObject("王芳"),
        }
        writer.add_annotation(0, DictionaryObject({NameObject(key): item for key, item in field.items()}))
        writer.add_annotation(0, Text(rect=(0, 0, 9, 9), text="请复核"))
        writer.add_attachment("a.txt", b"x")

    result = extract("a.pdf", office.rewritten_pdf(office.pdf("Form"), fill))
    assert result.text == "## Page 1\nForm\nForm field Name: 王芳\nComment: 请复核\n"
    assert result.note_code == "inner_files_not_read"
