import pytest

from agent.mail import Delivery, compose, references, send
from tests.documents.reading.builders import compound
from tests.support.smtp import SENDER, Inbox

SAVED = "From: 王芳 <wang@example.com>\r\nMessage-Id:\r\n <2@x>\r\nIn-Reply-To: <1@x> (Wang)\r\n\r\n你好"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_a_reply_refers_to_the_mail_and_its_parent(encoding):
    assert references(SAVED.encode(encoding)) == ["<1@x>", "<2@x>"]


def test_a_reply_to_an_outlook_file_refers_to_it():
    ids = {"__substg1.0_1035001F": "<2@x>\0".encode("utf-16-le"), "__substg1.0_1039001E": b"<0@x> <1@x>"}
    assert references(compound(ids)) == ["<0@x>", "<1@x>", "<2@x>"]


def test_a_long_conversation_keeps_its_first_and_latest_ids():
    chain = " ".join(f"<{n}@x>" for n in range(100))
    found = references(f"Message-ID: own@x\nReferences: {chain} <not an id>\n".encode())
    assert (len(found), found[0], found[-2:]) == (20, "<0@x>", ["<99@x>", "<own@x>"])
    assert references(b"From: a@example.com\nReferences: <1@x>\n") == []


def test_a_mail_to_blind_copies_alone_names_no_one_and_is_answered_to_the_user():
    people = {"sender": SENDER, "to": [], "cc": [], "bcc": ["li@example.com"], "reply_to": "me@example.com"}
    message = compose(**people, subject="Hi", body="Hello", attachments=[], message_id="1")
    with Inbox() as inbox:
        assert send(message, inbox.url).accepted == ("li@example.com",)
    assert b"li@example" not in inbox.envelopes[0].content and message["Bcc"] == "li@example.com"
    assert inbox.messages[0]["Reply-To"] == "me@example.com"


@pytest.mark.parametrize("refused", [{}, {"c@x.com": "550 No: gone.", "d@x.com": "552 Full"}])
def test_a_delivery_is_read_back_also_from_the_sentence_that_version_0_1_stored(refused):
    delivery = Delivery("sent", ("a@x.com", "b@x.com"), refused)
    assert Delivery.from_stored(delivery.stored()) == Delivery.from_stored(delivery.sentence()) == delivery
