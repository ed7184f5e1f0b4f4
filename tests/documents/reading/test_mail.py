from base64 import b64encode
from email.message import EmailMessage

import pytest

from tests.documents.reading.builders import read
from tests.support import office


def message(body="正文", **options):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "王芳 <fang@example.com>", "第三季度预算" * 6
    mail.set_content(body, **options)
    return mail


def test_headers_body_and_attachments_are_read():
    mail = message(charset="gbk", cte="base64")
    mail.add_attachment(office.pdf("单价 80"), "application", "pdf", filename="报价 单.pdf")
    result = read("A.EML", mail.as_bytes())
    assert result.text == (
        f"From: 王芳 <fang@example.com>\nSubject: {'第三季度预算' * 6}\n\n"
        "正文\n\nAttachment: 报价 单.pdf (application/pdf)\n\n"
        "## File 1: 报价 单.pdf\n## Page 1\n单价 80\n"
    )
    assert result.note is None


def test_a_signatures_logo_is_passed_over_but_an_attached_photo_is_not():
    mail = message('<img src="cid:logo">好', subtype="html")
    mail.add_related(office.image(), "image", "png", cid="<logo>")
    mail.add_attachment(office.image(), "image", "png", filename="收据.png")
    text = read("a.eml", mail.as_bytes()).text
    assert text.endswith("## File 1: 收据.png\n[Picture, not read as text: file 1]\n")


def test_an_html_only_body_becomes_text():
    assert read("a.eml", message("<p>请<b>确认</b>", subtype="html").as_bytes()).text.endswith("\n\n请确认\n")


@pytest.mark.parametrize(("plain", "html"), [("Use a browser", "<p>内容"), ("内容", "<p></p>")])
def test_of_two_versions_the_fuller_one_is_read(plain, html):
    mail = message(plain)
    mail.add_alternative(html, subtype="html")
    assert read("a.eml", mail.as_bytes()).text.endswith("预算\n\n内容\n")


def test_a_forwarded_message_is_read():
    mail = message("see below")
    mail.add_attachment(message("原文"))
    _, forwarded = read("a.eml", mail.as_bytes()).text.split("## Attached message")
    assert "From: 王芳" in forwarded
    assert "原文" in forwarded


def test_raw_gbk_and_gbk_labelled_gb2312_are_read():
    name = b64encode("朱镕基".encode("gbk")).decode()
    mail = f"From: =?gb2312?B?{name}?=\r\nSubject: 会议通知\r\n"
    mail += "Content-Type: text/plain; charset=gb2312\r\n\r\n镕"
    assert read("a.eml", mail.encode("gbk")).text == "From: 朱镕基\nSubject: 会议通知\n\n镕\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_mail_saved_again_by_an_editor_reads_the_same(encoding):
    assert read("a.eml", "Subject: 你好\r\n\r\n正文".encode(encoding)).text == "Subject: 你好\n\n正文\n"


def test_a_cut_off_message_says_so():
    mail = message()
    mail.add_attachment(bytes(900), "application", "zip", filename="a.zip")
    assert "cut off" in read("a.eml", mail.as_bytes()[:-500]).note
