"""The numbers of lists and clauses. Word stores only the rules, yet people cite "clause 3.2"."""

import re
from xml.etree.ElementTree import Element

from agent.documents.reading.package import value

_ROMAN = tuple(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        ["m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"],
        strict=True,
    )
)
_DIGITS = "零一二三四五六七八九"


def label(number: int, style: str) -> str:
    """A number in one of Word's or PowerPoint's list styles."""
    style = style.lower()
    if style == "none":
        return ""
    if not 0 < number < 1000:
        return str(number)
    if style.startswith(("chinese", "japanesecounting", "taiwanesecounting", "ea1")):
        return _chinese(number)
    if style == "ideographtraditional" and number <= 10:
        return "甲乙丙丁戊己庚辛壬癸"[number - 1]
    if style.startswith("decimalenclosedcircle") and number <= 20:
        return chr(ord("①") + number - 1)
    if "roman" in style:
        text = _roman(number)
    elif "letter" in style or "alpha" in style:
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    else:
        return f"{number:02}" if style == "decimalzero" else str(number)
    return text.upper() if "upper" in style or "uc" in style else text


def _roman(number: int) -> str:
    text = ""
    for size, letters in _ROMAN:
        count, number = divmod(number, size)
        text += letters * count
    return text


def _chinese(number: int) -> str:
    places = zip(f"{number:03}", ("百", "十", ""), strict=True)
    text = "".join(_DIGITS[int(digit)] + (unit if digit != "0" else "") for digit, unit in places).strip("零")
    return text[1:] if 10 <= number < 20 else text


class Numbering:
    """Counts through the lists of one Word document."""

    def __init__(self, root: Element) -> None:
        self._abstract = {item.get("abstractNumId"): item for item in root.findall("abstractNum")}
        self._lists = {item.get("numId"): item for item in root.findall("num")}
        self._by_style = {value(item, "styleLink"): item for item in self._abstract.values()}
        self._counts: dict[str | None, dict[int, int]] = {}
        self._restarted: set[tuple[str, int]] = set()

    def next(self, list_id: str, depth: int) -> str | None:
        """The mark of the list's next item."""
        if (instance := self._lists.get(list_id)) is None:
            return None
        levels = self._levels(instance)
        if depth not in levels:
            return "-"
        counts = self._counts.setdefault(value(instance, "abstractNumId"), {})
        restart = value(instance, f"lvlOverride[@ilvl='{depth}']/startOverride")
        if restart and (list_id, depth) not in self._restarted:
            self._restarted.add((list_id, depth))
            counts[depth] = int(restart) - 1
        counts[depth] = counts.get(depth, _start(levels[depth]) - 1) + 1
        for deeper in [at for at in counts if at > depth]:
            if deeper not in levels or value(levels[deeper], "lvlRestart") != "0":
                del counts[deeper]
        return _mark(levels, depth, counts)

    def _levels(self, instance: Element) -> dict[int, Element]:
        abstract = self._abstract.get(value(instance, "abstractNumId"), instance)
        if style := value(abstract, "numStyleLink"):
            abstract = self._by_style.get(style, abstract)
        return {int(level.get("ilvl", 0)): level for level in (*abstract.iter("lvl"), *instance.iter("lvl"))}


def _start(level: Element) -> int:
    return int(value(level, "start") or 1)


def _mark(levels: dict[int, Element], depth: int, counts: dict[int, int]) -> str:
    if value(levels[depth], "numFmt") == "bullet":
        return "-"
    arabic = levels[depth].find("isLgl") is not None

    def fill(match: re.Match[str]) -> str:
        at = int(match[1]) - 1
        level = levels.get(at, levels[depth])
        return label(counts.setdefault(at, _start(level)), "" if arabic else value(level, ".//numFmt") or "")

    return re.sub(r"%(\d)", fill, value(levels[depth], "lvlText") or "")
