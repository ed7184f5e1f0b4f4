"""Extraction time at 1x and 10x size: `python -m tests.benchmarks.documents`."""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from email.message import EmailMessage
from functools import partial
from io import BytesIO
from pathlib import Path

import pytest
from pypdf import PdfReader

from agent.documents import extract
from tests.benchmarks import tables
from tests.benchmarks.timing import interleaved, timed
from tests.documents.reading.builders import at, drawn, rule, saved_by_libreoffice
from tests.support import office

RUNS = 3
_PYPDF = (
    "import io, sys, pypdf\n"
    "[p.extract_text() for p in pypdf.PdfReader(io.BytesIO(sys.stdin.buffer.read())).pages]"
)


def _lines(count):
    return [f"第{n}项：市场部确认预算，owner Ann, due Friday" for n in range(count)]


def _mail(count):
    mail = EmailMessage()
    mail["Subject"] = "周报"
    mail.set_content("".join(f"<p>{line}</p>\n" for line in _lines(count)), subtype="html")
    return mail.as_bytes()


def _word(count):
    # python-docx takes quadratic time to add paragraphs.
    body = "".join(map(_paragraph, _lines(count)))
    return office.edited(office.docx(), "word/document.xml", "<w:body>", f"<w:body>{body}")


def _cues(count):
    return "".join(f"{n}\n00:00:01,000 --> 00:00:02,000\n{line}\n\n" for n, line in enumerate(_lines(count)))


def _rtf(count):
    lines = ("".join(c if c.isascii() else f"\\u{ord(c)}?" for c in line) for line in _lines(count))
    return ("{\\rtf1 " + "{\\super 2}\\par ".join(lines) + "}").encode()


def _statement(pages):
    row = ("2025-03-07", "市场部确认预算", "1,480.50", "27,300.00")
    cells = [at(60 + 130 * n, y, text, 10) for y in range(60, 800, 16) for n, text in enumerate(row)]
    return drawn(*[cells + [rule(50, 550, y) for y in range(64, 800, 16)]] * pages)


def _printed(body):
    """By LibreOffice, which embeds fonts and kerns letters as office programs do."""
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed.")
    document = office.edited(office.docx(), "word/document.xml", "<w:body>", f"<w:body>{body}")
    with tempfile.TemporaryDirectory() as folder:
        return saved_by_libreoffice(Path(folder), "a.docx", document, "pdf")


def _paragraph(text):
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"


# File name: the unit of size, how many of them make 1x, and the builder.
FORMATS = {
    "a.pdf": ("pages", 30, lambda n: office.pdf(*["\n".join(_lines(50))] * n)),
    "a.docx": ("paragraphs", 5000, _word),
    "a.xlsx": ("rows", 3000, lambda n: office.xlsx({"s": [[t, (0.125, "0.0%"), 480] for t in _lines(n)]})),
    "a.pptx": ("slides", 30, lambda n: office.pptx(*[("标题", "\n".join(_lines(20)), "备注")] * n)),
    "a.html": ("table rows", 5000, lambda n: "<tr><td>1<td>".join(["<table>", *_lines(n)]).encode()),
    "a.eml": ("paragraphs", 5000, _mail),
    "a.srt": ("cues", 5000, lambda n: _cues(n).encode()),
    "a.rtf": ("paragraphs", 2000, _rtf),
    "a.zip": ("PDFs", 10, lambda n: office.zipped(dict.fromkeys(map(str, range(n)), _statement(1)))),
    "a.csv": ("GBK lines", 10_000, lambda n: "\r\n".join(_lines(n)).encode("gbk")),
}


def _seconds(name, data):
    def read():
        result = extract(name, data)
        assert "市场部确认预算" in result.text, result.problem

    return _processor_seconds(read)


def _processor_seconds(action):
    def spent():
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    return timed(action, spent)


def _against_pypdf(label, data):
    readers = {
        "pypdf": lambda: subprocess.run([sys.executable, "-c", _PYPDF], input=data, check=True),
        "ours": lambda: extract("a.pdf", data),
    }
    base, ours = interleaved(
        {name: partial(_processor_seconds, read) for name, read in readers.items()}
    ).values()
    return [
        label,
        len(PdfReader(BytesIO(data)).pages),
        tables.ms(base),
        tables.ms(ours),
        *tables.costs(base, ours, 1),
    ]


def _pdfs():
    english = _paragraph("The committee agreed to review the budget of 4,800 before the end of May. " * 6)
    chinese = _paragraph("如乙方逾期交货，应向甲方支付违约金30,000元，并且赔偿由此造成的全部损失。" * 6)
    cells = ("2025-03-07", "市场部确认预算", "1,480.50", "27,300.00")
    row = "<w:tr>" + "".join(f"<w:tc>{_paragraph(cell)}</w:tc>" for cell in cells) + "</w:tr>"
    grid = '<w:tblPr><w:tblStyle w:val="TableGrid"/></w:tblPr><w:tblGrid>' + '<w:gridCol w:w="2200"/>' * 4
    files = {
        "A one-page letter": _printed(english * 4),
        "English prose": _printed(english * 400),
        "Chinese prose": _printed(chinese * 300),
        "A ruled statement": _printed(f"<w:tbl>{grid}</w:tblGrid>{row * 2000}</w:tbl>"),
        "Bare lines, from no real program": FORMATS["a.pdf"][2](100),
    }
    header = ["PDF", "Pages", "pypdf", "Deepshelf", "Ratio", "Target", "Result"]
    rows = [_against_pypdf(label, data) for label, data in files.items()]
    tables.show("\nProcessor time, with the start of a process:", header, rows)


def main():
    print(f"Processor time, best of {RUNS}. All but CSV include the start of the reader's process.\n")
    print("| Format | 1x size | 1x | 10x | Ratio |\n|---|---|--:|--:|--:|")
    for name, (unit, count, build) in FORMATS.items():
        small, large = (
            min(_seconds(name, data) for _ in range(RUNS)) for data in map(build, (count, 10 * count))
        )
        times = f"{small * 1000:,.0f} ms | {large * 1000:,.0f} ms | {large / small:.1f}"
        print(f"| {name[1:]} | {count:,} {unit} | {times} |", flush=True)
    _pdfs()


if __name__ == "__main__":
    main()
