"""Files for the readers' tests that no library here writes."""

import struct
import subprocess
from io import BytesIO

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject, read_object

from agent.documents.reading.dispatch import Reading

_SIMPLE = "/Type/Font/Subtype/Type1/BaseFont"
_FONTS = (
    f"<</Font<</Latin<<{_SIMPLE}/Helvetica>>/Wingdings<<{_SIMPLE}/Wingdings2>>"
    f"/Nameless<<{_SIMPLE}/Local/FirstChar 33/Widths[400 400 400]/Encoding<</Differences[33/G21/G22/G23]>>>>"
    "/Song<</Type/Font/Subtype/Type0/BaseFont/STSong-Light/Encoding/UniGB-UCS2-H/DescendantFonts[<</Type/Font"
    "/Subtype/CIDFontType0/BaseFont/STSong-Light/DW 1000/W[1 95 500]"
    "/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 2>>>>]>>>>>>"
)
_END, _FREE = 0xFFFFFFFE, 0xFFFFFFFF


def read(name, data):
    """As `extract`, without the cost of starting a process."""
    return Reading().read(name, data)


def at(x, y, text, size=12, font=None, turn="1 0 0 1"):
    """Text whose baseline is `y` points from the top."""
    font = font or ("Latin" if text.isascii() else "Song")
    codes = text.encode("utf-16-be" if font == "Song" else "latin-1").hex()
    return f"BT /{font} {size} Tf {turn} {x} {842 - y} Tm <{codes}> Tj ET\n"


def rule(left, right, y):
    return f"{left} {842 - y} m {right} {842 - y} l S\n"


def picture(width, height):
    return f"q {width} 0 0 {height} 0 0 cm BI /W 2 /H 1 /BPC 8 /CS /G ID az EI Q\n"


def drawn(*pages):
    """A PDF. Each page is a list of what `at`, `rule` and `picture` give."""
    writer, saved = PdfWriter(), BytesIO()
    fonts = read_object(BytesIO(_FONTS.encode()), None)["/Font"]
    shared = DictionaryObject({name: writer._add_object(font) for name, font in fonts.items()})
    for parts in pages:
        page, content = writer.add_blank_page(595, 842), DecodedStreamObject()
        content.set_data("".join(parts).encode())
        page.replace_contents(content)
        page["/Resources"][NameObject("/Font")] = shared
    writer.write(saved)
    return saved.getvalue()


def compound(tree):
    """An OLE file. A name maps to a stream's bytes, or to a folder of more."""
    entries, small = [["Root Entry", 5, _FREE, _FREE, 0, 0]], bytearray()
    chains = []

    def add(parent, folder):
        previous = None
        for name, content in folder.items():
            entry = [name, 1 if isinstance(content, dict) else 2, _FREE, _FREE, _END, 0]
            (previous or parent)[2 if previous else 3] = len(entries)
            entries.append(previous := entry)
            if isinstance(content, dict):
                add(entry, content)
            elif content:
                assert len(content) < 4096, "only short streams are written"
                entry[4:] = len(chains), len(content)
                small.extend(content + bytes(-len(content) % 64))
                chains.extend([*range(len(chains) + 1, len(small) // 64), _END])

    add(entries[0], tree)
    entries[0][5] = len(small)
    listing = b"".join(
        struct.pack(
            "<64sHBBIII36xIQ", name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, _FREE, *links_and_size
        )
        for name, kind, *links_and_size in entries
    )
    body, table, starts = b"", [], []
    for part in (small, struct.pack(f"<{len(chains)}I", *chains), listing):
        starts.append(len(table))
        body += part + bytes(-len(part) % 512)
        table += [*range(len(table) + 1, len(body) // 512), _END]
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H10x9I",
        0x3E,
        3,
        0xFFFE,
        9,
        6,
        1,
        starts[2],
        0,
        4096,
        starts[1],
        starts[2] - starts[1],
        _END,
        0,
        len(table),
    )
    sectors = struct.pack(f"<{len(table) + 1}I", *table, 0xFFFFFFFD)
    return header.ljust(512, b"\xff") + body + sectors.ljust(512, b"\xff")


def saved_by_libreoffice(folder, name, data, kind):
    (folder / name).write_bytes(data)
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", kind, "--outdir", folder, folder / name]
    subprocess.run(command, check=True, capture_output=True)
    return (folder / name).with_suffix(f".{kind}").read_bytes()
