"""Builders of small Word, Excel, PowerPoint, PDF and image files. Each returns the file's bytes."""

import zipfile
from io import BytesIO

import docx as python_docx
import openpyxl
import pptx as python_pptx
from PIL import Image
from pypdf import PdfWriter


def saved(document):
    buffer = BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def docx(*blocks):
    """A string is a paragraph, or a heading if it starts with `#`. A list of rows is a table."""
    document = python_docx.Document()
    for block in blocks:
        if not isinstance(block, str):
            grid = document.add_table(0, len(block[0]))
            for row in block:
                for cell, text in zip(grid.add_row().cells, row, strict=True):
                    cell.text = str(text)
        elif block.startswith("#"):
            marks, _, text = block.partition(" ")
            document.add_heading(text, len(marks))
        else:
            document.add_paragraph(block)
    return saved(document)


def xlsx(sheets):
    """`sheets` maps names to rows. A cell is a value, or a pair of a value and its number format."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for number, row in enumerate(rows, 1):
            for column, content in enumerate(row, 1):
                if isinstance(content, tuple):
                    sheet.cell(number, column, content[0]).number_format = content[1]
                else:
                    sheet.cell(number, column, content)
    return saved(book)


def pptx(*slides):
    """Each slide is (title, body) or (title, body, notes)."""
    deck = python_pptx.Presentation()
    for title, body, *notes in slides:
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, body
        if notes:
            slide.notes_slide.notes_text_frame.text = notes[0]
    return saved(deck)


def pdf(*pages, password=None, mapped=True):
    """Each page is its text, in any language; "" is a page without text.

    `password=""` sets only an owner password. `mapped=False` leaves out the font's map to characters.
    """
    codes = {char: f"{code:04X}" for code, char in enumerate(sorted(set("".join(pages))), 0x41)}
    pairs = "".join(
        f"1 beginbfchar\n<{code}> <{char.encode('utf-16-be').hex()}>\nendbfchar\n"
        for char, code in codes.items()
    )
    kids = " ".join(f"{5 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Count {len(pages)} /Kids [{kids}] >>",
        "<< /Type /Font /Subtype /Type0 /BaseFont /Test /Encoding /Identity-H /DescendantFonts "
        f"[<< /Type /Font /Subtype /CIDFontType2 /BaseFont /Test >>] {'/ToUnicode 4 0 R' * mapped} >>",
        _stream(f"begincmap\n1 begincodespacerange\n<0000> <FFFF>\nendcodespacerange\n{pairs}endcmap"),
    ]
    for page in pages:
        lines = "".join(
            f"<{''.join(codes[char] for char in line)}> Tj 0 -14 Td\n" for line in page.splitlines()
        )
        objects.append(
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Resources << /Font << /F 3 0 R >> >> "
            f"/Contents {len(objects) + 2} 0 R >>"
        )
        objects.append(_stream(f"BT /F 11 Tf 50 800 Td\n{lines}ET"))
    data = _pdf_file(objects)
    if password is None:
        return data
    return rewritten_pdf(data, lambda writer: writer.encrypt(password, "owner", algorithm="AES-128"))


def rewritten_pdf(data, change):
    writer, buffer = PdfWriter(clone_from=BytesIO(data)), BytesIO()
    change(writer)
    writer.write(buffer)
    return buffer.getvalue()


def _stream(content):
    return f"<< /Length {len(content)} >>\nstream\n{content}\nendstream"


def _pdf_file(objects):
    out, offsets = bytearray(b"%PDF-1.7\n"), []
    for number, body in enumerate(objects, 1):
        offsets.append(f"{len(out):010} 00000 n \n")
        out += f"{number} 0 obj\n{body}\nendobj\n".encode()
    size = len(objects) + 1
    index = f"xref\n0 {size}\n0000000000 65535 f \n{''.join(offsets)}"
    return (
        bytes(out)
        + f"{index}trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{len(out)}\n%%EOF\n".encode()
    )


def image(kind="PNG", size=(8, 8)):
    buffer = BytesIO()
    Image.new("RGB", size, "teal").save(buffer, kind)
    return buffer.getvalue()


def zipped(parts):
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def unzipped(data):
    with zipfile.ZipFile(BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def edited(data, part, old, new):
    """An Office file with `old` replaced in one part, for what the libraries cannot write."""
    parts = unzipped(data)
    assert old.encode() in parts[part], f"{old} is not in {part}"
    return zipped(parts | {part: parts[part].replace(old.encode(), new.encode())})
