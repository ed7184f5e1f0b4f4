import struct

import compressed_rtf
import pytest

from agent.documents import extract
from tests.documents.reading.builders import compound, read
from tests.support import office

SUBJECT, BODY, HTML, RTF = 0x0037, 0x1000, 0x1013, 0x1009


def item(header, properties, **folders):
    """Text is stored as Unicode, a bytearray as 8-bit text, bytes as they are and a number in the table."""
    table, streams = bytes(header), {}
    for number, content in properties.items():
        kind = {str: 0x1F, bytearray: 0x1E, bytes: 0x102, int: 3}[type(content)]
        table += struct.pack("<HHIQ", kind, number, 0, content if kind == 3 else len(content))
        if kind != 3:
            streams[f"__substg1.0_{number:04X}{kind:04X}"] = (
                content.encode("utf-16-le") if kind == 0x1F else content
            )
    return {"__properties_version1.0": table, **streams, **folders}


def test_headers_body_attachments_and_a_forwarded_message_are_read():
    forwarded = {"__substg1.0_3701000D": item(24, {SUBJECT: "原件", BODY: "原文"})}
    folders = {
        "__recip_version1.0_#00000000": item(8, {0x3001: "李强", 0x39FE: "li@example.com", 0x0C15: 1}),
        "__recip_version1.0_#00000001": item(8, {0x3001: "Ann", 0x3003: "/O=ACME/CN=ANN", 0x0C15: 2}),
        "__attach_version1.0_#00000000": item(8, {0x3707: "报价.pdf", 0x3701: office.pdf("80")}),
        "__attach_version1.0_#00000001": item(8, {0x3705: 5}, **forwarded),
    }
    data = compound(
        item(32, {0x0C1A: "王芳", 0x5D01: "fang@example.com", SUBJECT: "预算", BODY: "请确认"}, **folders)
    )
    assert extract("a.msg", data).text == (
        "From: 王芳 <fang@example.com>\nTo: 李强 <li@example.com>\nCc: Ann\nSubject: 预算\n\n请确认\n\n"
        "## Attached message\nSubject: 原件\n\n原文\n\n## File 1: 报价.pdf\n## Page 1\n80\n"
    )


@pytest.mark.parametrize(
    ("properties", "text"),
    [
        ({BODY: "10080", HTML: "<p><s>100</s>80 元整".encode("gbk"), 0x3FDE: 936}, "~~100~~80 元整"),
        ({BODY: "10080", RTF: compressed_rtf.compress(rb"{\rtf1{\strike 100}80}")}, "~~100~~80"),
        ({BODY: bytearray("请在周五前确认".encode("gbk"))}, "请在周五前确认"),
    ],
)
def test_the_fullest_body_is_read(properties, text):
    assert read("a.msg", compound(item(32, properties))).text == f"{text}\n"
