from agent.documents.writing.source import with_source
from tests.support import office


def test_an_upload_is_read_by_what_it_shows_not_by_the_text_that_it_carries(assistant):
    assistant.fs.put("/uploads/a.docx", with_source(office.docx("Pay 9,000"), "Pay 90"))
    assert assistant.fs.load("/uploads/a.docx").text == "Pay 9,000\n"
