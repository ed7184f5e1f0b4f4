"""Markdown as the body of a Word document.

The XML is written directly: python-docx has no lists or links of its own, and its time grows with the
square of a document's length.
"""

import re
from collections.abc import Iterable, Iterator
from xml.sax.saxutils import escape

from markdown_it.tree import SyntaxTreeNode

from agent.documents.tables import markdown, values
from agent.documents.writing import word_package
from agent.documents.writing.errors import UnwritableError
from agent.documents.writing.inline import PARSER, Span, is_chinese, spans, width
from agent.documents.writing.word_package import INDENT, LANDSCAPE, PORTRAIT, Numbering

_RUN = {"bold": "<w:b/>", "italic": "<w:i/>", "struck": "<w:strike/>"}
_BOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}
_TOO_DEEP = re.compile(r"^(?: *+(?:>|[-*+] |\d+[.)] )){21}|^ {80,}+(?:[-*+]|\d+[.)]) ", re.M)
_CONTROLS = {"\n": "<w:br/>", "\t": "<w:tab/>"}
_COLUMNS, _PORTRAIT_COLUMNS, _DEEPEST = 63, 8, 8
_LETTER, _PADDING = 112, 260  # in twentieths of a point


def write(text: str) -> bytes:
    # The parser drops what lies deeper than it follows.
    if deep := _TOO_DEEP.search(text):
        line = text.count("\n", 0, deep.start()) + 1
        raise UnwritableError(f"Line {line} is nested in over 20 lists or quotations. Flatten it.")
    body = _Body(text)
    return word_package.pack(
        body.xml,
        title=body.title,
        links=list(body.links),
        lists=body.lists,
        page=body.page,
        chinese=is_chinese(text),
    )


class _Body:
    def __init__(self, text: str) -> None:
        self.links: dict[str, int] = {}
        self.lists: list[Numbering] = []
        self.title = ""
        self._lines = text.split("\n")
        root = SyntaxTreeNode(PARSER.parse(text))
        wide = any(n.type == "table" and len(n[0][0].children) > _PORTRAIT_COLUMNS for n in root.children)
        self.page = LANDSCAPE if wide else PORTRAIT
        self._title = root[0] if root.children and root[0].type == "heading" and root[0].tag == "h1" else None
        if sum(node.type == "heading" and node.tag == "h1" for node in root.children) > 1:
            self._title = None
        self.xml = "".join(self._blocks(root.children, "BodyText", 0))

    def _blocks(self, nodes: Iterable[SyntaxTreeNode], style: str, depth: int) -> Iterator[str]:
        indent = f'<w:ind w:left="{INDENT * min(depth, _DEEPEST + 1)}"/>' if depth else ""
        for node in nodes:
            match node.type:
                case "heading":
                    yield self._heading(node)
                case "paragraph":
                    yield self._paragraph(_spans(node), style, indent)
                case "bullet_list" | "ordered_list":
                    yield from self._list(node, depth)
                case "blockquote":
                    yield from self._blocks(node.children, "Quote", depth)
                case "fence":
                    yield self._paragraph([Span(node.content.rstrip("\n"))], "Code", indent)
                case "hr":
                    yield self._paragraph([], "Rule")
                case "table":
                    yield from self._table(node)

    def _heading(self, node: SyntaxTreeNode) -> str:
        parts = _spans(node)
        if node is not self._title:
            return self._paragraph(parts, f"Heading{node.tag[1]}")
        self.title = "".join(part.text for part in parts)
        # Still a heading of the first level, for the navigation pane and for programs that read the file.
        look = '<w:spacing w:before="0" w:after="320"/><w:jc w:val="center"/>'
        return self._paragraph(parts, "Heading1", look)

    def _list(self, node: SyntaxTreeNode, depth: int) -> Iterator[str]:
        ordered, level = node.type == "ordered_list", min(depth, _DEEPEST)
        self.lists.append(Numbering(ordered, level, int(node.attrs.get("start", 1))))
        mark = f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{len(self.lists)}"/></w:numPr>'
        for item in node.children:
            has_text = bool(item.children) and item[0].type == "paragraph"
            parts = _spans(item[0]) if has_text else []
            if box := parts and _BOXES.get(parts[0].text[:4]):
                parts[0] = parts[0]._replace(text=box + parts[0].text[4:])
            look = f'<w:ind w:left="{INDENT * level}"/>' if box and not ordered else mark
            yield self._paragraph(parts, "ListNumber" if ordered else "ListBullet", look)
            yield from self._blocks(item.children[has_text:], "BodyText", depth + 1)

    def _table(self, node: SyntaxTreeNode) -> Iterator[str]:
        rows = [[_spans(cell) for cell in row.children] for part in node.children for row in part.children]
        self._check_table(node, len(rows[0]))
        columns = [
            ["".join(part.text for part in cell) for cell in cells] for cells in zip(*rows, strict=True)
        ]
        sides = [_side(cell, texts) for cell, texts in zip(node[0][0].children, columns, strict=True)]
        widths = _widths(columns, self.page.text_width)
        yield (
            '<w:tbl><w:tblPr><w:tblStyle w:val="Table"/><w:tblW w:w="5000" w:type="pct"/>'
            '<w:tblLayout w:type="fixed"/><w:tblLook w:val="0420" w:firstRow="1"/></w:tblPr><w:tblGrid>'
        )
        yield from (f'<w:gridCol w:w="{room}"/>' for room in widths)
        yield "</w:tblGrid>"
        for at, row in enumerate(rows):
            # A row that is kept in one piece is cut off if it is taller than a page.
            whole = "<w:cantSplit/>" if all(len(texts[at]) < 300 for texts in columns) else ""
            yield f"<w:tr><w:trPr>{whole}{'' if at else '<w:tblHeader/>'}</w:trPr>"
            style = "TableText" if at and not values.is_total(columns[0][at]) else "TableHeading"
            keep = "" if at else "<w:keepNext/>"
            for cell, side, room in zip(row, sides, widths, strict=True):
                yield f'<w:tc><w:tcPr><w:tcW w:w="{room}" w:type="dxa"/><w:vAlign w:val="center"/></w:tcPr>'
                yield self._paragraph(cell, style, f'{keep}<w:jc w:val="{side}"/>') + "</w:tc>"
            yield "</w:tr>"
        # Word joins tables that touch.
        yield "</w:tbl>" + self._paragraph([], "AfterTable")

    def _check_table(self, node: SyntaxTreeNode, count: int) -> None:
        first, end = node.map or (0, 0)
        if count > _COLUMNS:
            raise UnwritableError(
                f"The table at line {first + 1} has {count} columns, and Word takes {_COLUMNS}. Write .xlsx."
            )
        for at in range(first + 2, end):
            # The parser would drop these cells without a word.
            if any(markdown.cells(self._lines[at].lstrip("> "))[count:]):
                raise UnwritableError(
                    f"Line {at + 1} has more cells than its table's header. Inside a cell, write | as \\|."
                )

    def _paragraph(self, parts: list[Span], style: str, look: str = "") -> str:
        return f'<w:p><w:pPr><w:pStyle w:val="{style}"/>{look}</w:pPr>{"".join(map(self._run, parts))}</w:p>'

    def _run(self, span: Span) -> str:
        style = "Hyperlink" if span.link else "CodeText" if "code" in span.marks else ""
        look = f'<w:rStyle w:val="{style}"/>' if style else ""
        if not span.text.isascii() and is_chinese(span.text):
            # Or Word sets Chinese quotation marks and dashes in the Latin font.
            look += '<w:rFonts w:hint="eastAsia"/>'
        look += "".join(xml for mark, xml in _RUN.items() if mark in span.marks)
        content = "".join(
            _CONTROLS.get(piece) or f'<w:t xml:space="preserve">{escape(piece)}</w:t>'
            for piece in re.split("([\n\t])", span.text)
            if piece
        )
        run = f"<w:r><w:rPr>{look}</w:rPr>{content}</w:r>"
        if not span.link:
            return run
        return (
            f'<w:hyperlink r:id="link{self.links.setdefault(span.link, len(self.links))}">{run}</w:hyperlink>'
        )


def _spans(node: SyntaxTreeNode) -> list[Span]:
    token = node[0].token if node.children else None
    return list(spans(token.children or [])) if token else []


def _side(heading: SyntaxTreeNode, texts: list[str]) -> str:
    if asked := str(heading.attrs.get("style", "")).partition(":")[2]:
        return asked
    filled = [text for text in texts[1:] if text.strip("-—– ")]
    if filled == [str(at + 1) for at in range(len(filled))] and filled:
        return "center"
    read = values.read_column(texts[0], filled, ".", None)
    return "right" if filled and all(isinstance(read.get(t), values.Number) for t in filled) else "left"


def _widths(columns: list[list[str]], room: int) -> list[int]:
    """Short columns get all that they need, and those with prose share the rest."""
    wanted = [min(max(map(width, texts)), 80) * _LETTER + _PADDING for texts in columns]
    if sum(wanted) <= room:
        return [part * room // sum(wanted) for part in wanted]
    for done, at in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        wanted[at] = min(wanted[at], room // (len(wanted) - done))
        room -= wanted[at]
    return wanted
