"""The names in a zip. A Mac writes UTF-8 without saying so, and Windows the code page of its language."""

import re
from collections.abc import Iterator
from contextlib import suppress
from zipfile import ZipInfo

from agent.text import NotTextError, decode

_UTF8_NAME = 0x800
_WINDOWS = 0
_CHINESE_UTF8 = re.compile(rb"(?:[\xe4-\xe9][\x80-\xbf]{2}){2}")
_CODE_PAGES = ("gb18030", "big5hkscs", "cp437")


def zip_names(members: list[ZipInfo]) -> Iterator[tuple[str, ZipInfo]]:
    unmarked = {id(m): m.orig_filename.encode("cp437") for m in members if not m.flag_bits & _UTF8_NAME}
    from_windows = all(member.create_system == _WINDOWS for member in members)
    encoding = _encoding(b"\n".join(unmarked.values()), from_windows)
    for member in members:
        raw = unmarked.get(id(member))
        yield member.orig_filename if raw is None else raw.decode(encoding, "replace"), member


def _encoding(names: bytes, from_windows: bool) -> str:
    # A few names are too little to go by: in GBK, 通知 and 目录 are also valid UTF-8, and 清单 is also Big5.
    if from_windows and not _CHINESE_UTF8.search(names):
        with suppress(UnicodeDecodeError):
            names.decode("gb2312")
            return "gb18030"
    try:
        return decode(names, among=_CODE_PAGES).encoding
    except NotTextError:
        return "cp437"  # the format's own default, in which any bytes are a name
