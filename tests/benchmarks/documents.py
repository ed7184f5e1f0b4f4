"""Extraction time at 1x and 10x size: `python -m tests.benchmarks.documents`."""

import time
from email.message import EmailMessage

from agent.documents import extract
from tests.support import office

RUNS = 3


def _lines(count):
    return [f"第{n}项：市场部确认预算，owner Ann, due Friday" for n in range(count)]


def _mail(count):
    mail = EmailMessage()
    mail["Subject"] = "周报"
    mail.set_content("".join(f"<p>{line}</p>\n" for line in _lines(count)), subtype="html")
    return mail.as_bytes()


def _word(count):
    # python-docx takes quadratic time to add paragraphs.
    body = "".join(f"<w:p><w:r><w:t>{line}</w:t></w:r></w:p>" for line in _lines(count))
    return office.edited(office.docx(), "word/document.xml", "<w:body>", f"<w:body>{body}")


def _cues(count):
    return "".join(f"{n}\n00:00:01,000 --> 00:00:02,000\n{line}\n\n" for n, line in enumerate(_lines(count)))


# File name: the unit of size, how many of them make 1x, and the builder.
FORMATS = {
    "a.pdf": ("pages", 30, lambda n: office.pdf(*["\n".join(_lines(50))] * n)),
    "a.docx": ("paragraphs", 5000, _word),
    "a.xlsx": ("rows", 3000, lambda n: office.xlsx({"s": [[t, (0.125, "0.0%"), 480] for t in _lines(n)]})),
    "a.pptx": ("slides", 30, lambda n: office.pptx(*[("标题", "\n".join(_lines(20)), "备注")] * n)),
    "a.html": ("table rows", 5000, lambda n: "<tr><td>1<td>".join(["<table>", *_lines(n)]).encode()),
    "a.eml": ("paragraphs", 5000, _mail),
    "a.srt": ("cues", 5000, lambda n: _cues(n).encode()),
    "a.csv": ("GBK lines", 10_000, lambda n: "\r\n".join(_lines(n)).encode("gbk")),
}


def _seconds(name, data):
    start = time.perf_counter()
    result = extract(name, data)
    elapsed = time.perf_counter() - start
    assert "市场部确认预算" in result.text, result.problem
    return elapsed


def main():
    print(f"Best of {RUNS} runs. All formats but CSV include the start of the reader's process.\n")
    print("| Format | 1x size | 1x | 10x | Ratio |\n|---|---|--:|--:|--:|")
    for name, (unit, count, build) in FORMATS.items():
        small, large = (
            min(_seconds(name, data) for _ in range(RUNS)) for data in map(build, (count, 10 * count))
        )
        times = f"{small * 1000:,.0f} ms | {large * 1000:,.0f} ms | {large / small:.1f}"
        print(f"| {name[1:]} | {count:,} {unit} | {times} |", flush=True)


if __name__ == "__main__":
    main()
