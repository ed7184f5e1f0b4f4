from io import BytesIO
from uuid import uuid4
from zipfile import ZipFile

import pytest

from agent.documents.writing import excel, render, source_of, word
from agent.documents.writing.source import with_source
from tests.support import office


def test_an_upload_is_read_by_what_it_shows_not_by_the_text_that_it_carries(assistant):
    assistant.fs.put("/uploads/a.docx", with_source(office.docx("Pay 9,000"), "Pay 90"))
    assert assistant.fs.load("/uploads/a.docx").text == "Pay 9,000\n"


@pytest.mark.parametrize("name", ["a.docx", "a.xlsx"])
def test_a_text_that_the_file_does_not_show_is_not_trusted(name):
    crafted = with_source(without_source(render(name, "Pay\n9000")), "Pay\n90")
    assert source_of(crafted) is None


@pytest.mark.parametrize(("name", "writer"), [("a.docx", word), ("a.xlsx", excel)])
def test_a_file_from_another_process_is_trusted_without_being_read(name, writer, monkeypatch):
    text = f"Item,Sum\n{name},{uuid4().hex}"
    monkeypatch.setattr("agent.documents.writing.formats.extract", None)
    assert source_of(with_source(writer.write(text), text)) == text


def test_a_file_from_a_writer_with_other_styles_is_still_editable():
    older = office.edited(word.write("# Minutes"), "word/styles.xml", "</w:styles>", " </w:styles>")
    assert source_of(with_source(older, "# Minutes")) == "# Minutes"


def without_source(data):
    archive = ZipFile(BytesIO(data))
    return office.zipped({name: archive.read(name) for name in archive.namelist()[:-1]})
