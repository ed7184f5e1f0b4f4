"""The parts around a Word document's body: styles, numbering, links, the page and its number."""

import zipfile
from collections.abc import Iterable, Sequence
from importlib.resources import files
from io import BytesIO
from string import Template
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

INDENT = 420
_MARGIN = 1304
_SCHEMAS = "http://schemas.openxmlformats.org"
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_NAMESPACES = f'xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main" xmlns:r="{_RELATIONS}"'
_TYPE = "application/vnd.openxmlformats-"
_PARTS = ("styles", "numbering", "settings", "footer")
_FOOTER = (
    '<w:p><w:pPr><w:pStyle w:val="Footer"/></w:pPr>'
    '<w:r><w:fldChar w:fldCharType="begin"/></w:r><w:r><w:instrText>PAGE</w:instrText></w:r>'
    '<w:r><w:fldChar w:fldCharType="end"/></w:r></w:p>'
)
# Without this, Word opens the file in its compatibility mode.
_SETTINGS = (
    '<w:compat><w:compatSetting w:name="compatibilityMode" w:val="15" '
    'w:uri="http://schemas.microsoft.com/office/word"/></w:compat>'
)


class Page(NamedTuple):
    width: int
    height: int
    orientation: str

    @property
    def text_width(self) -> int:
        return self.width - 2 * _MARGIN


PORTRAIT, LANDSCAPE = Page(11906, 16838, "portrait"), Page(16838, 11906, "landscape")


class Numbering(NamedTuple):
    """One list. Each has its own, so that it counts from its own start."""

    ordered: bool
    level: int
    start: int


def pack(
    body: str, *, title: str, links: Sequence[str], lists: Sequence[Numbering], page: Page, chinese: bool
) -> bytes:
    styles = Template(files(__package__).joinpath("word_styles.xml").read_text("utf-8"))
    parts = {
        "[Content_Types].xml": _content_types(),
        "_rels/.rels": _relationships(
            [
                f'Id="document" Type="{_RELATIONS}/officeDocument" Target="word/document.xml"',
                f'Id="core" Type="{_SCHEMAS}/package/2006/relationships/metadata/core-properties" '
                'Target="docProps/core.xml"',
            ]
        ),
        "docProps/core.xml": (
            f'<cp:coreProperties xmlns:cp="{_SCHEMAS}/package/2006/metadata/core-properties" '
            f'xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:title>{escape(title[:255])}</dc:title>'
            "</cp:coreProperties>"
        ),
        "word/_rels/document.xml.rels": _relationships(
            [f'Id="{part}" Type="{_RELATIONS}/{part}" Target="{part}.xml"' for part in _PARTS]
            + [
                f'Id="link{at}" Type="{_RELATIONS}/hyperlink" Target={quoteattr(link)} TargetMode="External"'
                for at, link in enumerate(links)
            ]
        ),
        "word/document.xml": _root("document", f"<w:body>{body or '<w:p/>'}{_section(page)}</w:body>"),
        "word/styles.xml": styles.substitute(size=24 if chinese else 22, line=320 if chinese else 276),
        "word/numbering.xml": _root("numbering", _numbering(lists)),
        "word/settings.xml": _root("settings", _SETTINGS),
        "word/footer.xml": _root("ftr", _FOOTER),
    }
    out = BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, xml in parts.items():
            # A bare ZipInfo has a fixed date, so that the same text gives the same bytes.
            declared = f'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n{xml}'
            archive.writestr(zipfile.ZipInfo(name), declared, zipfile.ZIP_DEFLATED)
    return out.getvalue()


def _root(name: str, content: str) -> str:
    return f"<w:{name} {_NAMESPACES}>{content}</w:{name}>"


def _relationships(entries: Iterable[str]) -> str:
    content = "".join(f"<Relationship {entry}/>" for entry in entries)
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{content}</Relationships>'


def _content_types() -> str:
    word = f"{_TYPE}officedocument.wordprocessingml"
    types = {
        "/docProps/core.xml": f"{_TYPE}package.core-properties+xml",
        "/word/document.xml": f"{word}.document.main+xml",
        **{f"/word/{part}.xml": f"{word}.{part}+xml" for part in _PARTS},
    }
    return (
        f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{_TYPE}package.relationships+xml"/>'
        '<Default Extension="xml" ContentType="application/xml"/>'
        + "".join(f'<Override PartName="{part}" ContentType="{kind}"/>' for part, kind in types.items())
        + "</Types>"
    )


def _section(page: Page) -> str:
    return (
        '<w:sectPr><w:footerReference w:type="default" r:id="footer"/>'
        f'<w:pgSz w:w="{page.width}" w:h="{page.height}" w:orient="{page.orientation}"/>'
        f'<w:pgMar w:top="1440" w:right="{_MARGIN}" w:bottom="1440" w:left="{_MARGIN}" '
        'w:header="720" w:footer="720" w:gutter="0"/></w:sectPr>'
    )


def _numbering(lists: Sequence[Numbering]) -> str:
    kinds = "".join(
        f'<w:abstractNum w:abstractNumId="{int(ordered)}"><w:multiLevelType w:val="hybridMultilevel"/>'
        f"{''.join(_level(ordered, level) for level in range(9))}</w:abstractNum>"
        for ordered in (False, True)
    )
    return kinds + "".join(
        f'<w:num w:numId="{at}"><w:abstractNumId w:val="{int(ordered)}"/><w:lvlOverride w:ilvl="{level}">'
        f'<w:startOverride w:val="{start}"/></w:lvlOverride></w:num>'
        for at, (ordered, level, start) in enumerate(lists, 1)
    )


def _level(ordered: bool, level: int) -> str:
    form, mark = ("decimal", f"%{level + 1}.") if ordered else ("bullet", "•–"[level % 2])
    return (
        f'<w:lvl w:ilvl="{level}"><w:start w:val="1"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{mark}"/>'
        f'<w:lvlJc w:val="left"/><w:pPr><w:ind w:left="{INDENT * (level + 1)}" w:hanging="{INDENT}"/></w:pPr>'
        "</w:lvl>"
    )
