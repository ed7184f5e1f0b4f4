"""The one place where bytes become text, and small facts about text.

Bytes that do not state their encoding are read in every likely one. Each reading is priced in bits, by
how unusual its characters are, and the cheapest wins only if it is plausible and clearly ahead. Detection
libraries always name a winner, which garbles short files such as a list of names.
"""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice


class NotTextError(ValueError):
    """The bytes are binary, damaged, or in an encoding that cannot be told."""


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str
    assumed: bool = False


def decode(data: bytes, declared: str | None = None) -> Decoded:
    """Return the text without its BOM and with its newlines untouched, or raise NotTextError.

    `declared` is the charset that a page or a mail claims. It counts unless the bytes contradict it.
    """
    for bom, encoding in _BOMS:
        if data.startswith(bom):
            return Decoded(
                _read(data[len(bom) :], encoding), encoding.removesuffix("-le").removesuffix("-be")
            )
    if b"\0" in data:
        return _decode_wide(data)
    if declared and (stated := _decode_declared(data, declared)):
        return stated
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return _decode_legacy(data)
    return Decoded(text, "utf-8", assumed=_could_be_gbk(data))


def unix_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def unstorable(text: str) -> str | None:
    """Name the first character that PostgreSQL cannot store, if there is one."""
    at = text.find("\0")
    what = "a NUL character"
    try:
        (text if at < 0 else text[:at]).encode()
    except UnicodeEncodeError as error:
        at, what = error.start, f"a lone surrogate (U+{ord(text[error.start]):04X})"
    if at < 0:
        return None
    line = text.count("\n", 0, at) + 1
    return f"{what} on line {line}"


def count_tokens(text: str) -> int:
    """Estimate by DeepSeek's guide: 0.3 for an English character, 0.6 for a Chinese one."""
    narrow = len(text) if text.isascii() else len(text.encode("ascii", "ignore"))
    return (3 * narrow + 6 * (len(text) - narrow) + 9) // 10


_BOMS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# The head start, in bits, that each encoding gives to the likelier ones.
_LEGACY = {"gb18030": 0, "cp1252": 0, "big5": 2}
_WIDE = {"utf-16-le": 10, "utf-16-be": 12, "utf-32-le": 12, "utf-32-be": 12}
# Not supported, but they pass for Chinese or Western text unless their typical letters are priced too.
_LOOKALIKES = {
    "euc-jp": "[ぁ-ヶー]",
    "euc-kr": "[이다는을를에의가하고지니습합서한로기사은스수시자리대있없입용해정일어인보부성나으여요일파력]",
    "cp1250": "[ąęłśżź]|[ěůřč](?=[a-záíéý])",
    "cp1254": "ı|(?<=[a-zı])ş",
}
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "iso8859-1": "cp1252", "shift_jis": "cp932"}
_SAMPLE = 4096
_CLEAR_LEAD_BITS = 2
_RESAVE = "save it as UTF-8"

# No multi-byte character holds a byte below 0x30, so these pieces are whole in every legacy encoding.
_NON_ASCII_PIECE = re.compile(rb"[\0-\x7f]?[\x80-\xff][\x30-\xff]{0,4096}")
_CHINESE_IN_UTF8 = re.compile(rb"[\xe4-\xe9][\x80-\xbf]{2}(?:[\xe3-\xe9\xef][\x80-\xbf]{2}){3}")
_CONTROLS = bytes([*range(8), *range(14, 26), *range(28, 32)])
_ODD_SEQUENCES = (
    (re.compile("(?<=[A-Za-z])[\u0370-\u04ff\u3400-\u9fff](?![\u0370-\uffef])"), 7),  # alone in a Latin word
    (re.compile("(?<![\u3000-\uffef])[\u3400-\u9fff](?=[a-z])"), 8),
    (re.compile("(?<=[¡-˿‐-™])(?!(?<=[çÇ])[ãõÃÕ])[¡-˿†-™]"), 7),  # accents and symbols in a row
    (re.compile("(?<=[a-zß-ÿ])[À-ÖØ-ÞŒŠŽŸ]|[ß-öø-ÿ](?=[A-Z])"), 10),  # a capital after a small letter
    (re.compile("(?<=[A-Za-z])[¡-¬®-³µ¶¸-¿‚„†‡ˆ‰‹›˜ƒ€™](?=[A-Za-z])"), 12),  # a symbol inside a word
    (re.compile("(?<![A-Za-zÀ-ÿ])[Á-ÖØ-ßá-åç-öø-ÿ](?![A-Za-zÀ-ÿ])"), 4),  # an accented letter alone
    (re.compile("(?<![A-Za-zÀ-ÿ])[Â-Åâ-æ]$|[ÂÃ]$"), 12),  # the first byte of a character that was cut off
)


def _read(data: bytes, encoding: str) -> str:
    try:
        text = data.decode(_codec(data, encoding), "deepshelf-euro" if encoding == "gb18030" else "strict")
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        fault = "ends in the middle of a character" if _cut_short(error) else "has invalid bytes"
        raise NotTextError(
            f"it looks like {encoding.upper()} text but {fault} on line {line}, so it is damaged or "
            f"mixes encodings; mend that line and {_RESAVE}"
        ) from None
    if flaw := unstorable(text):
        raise NotTextError(f"it is binary data or damaged text: it holds {flaw}")
    return text.lstrip("\ufeff")


def _cut_short(error: UnicodeDecodeError) -> bool:
    return error.reason.startswith(("unexpected end", "truncated", "incomplete"))


def _euro(error: UnicodeError) -> tuple[str, int]:
    """Windows writes € in GBK as a byte that Python's codec does not know."""
    if isinstance(error, UnicodeDecodeError) and error.object[error.start] == 0x80:
        return "€", error.start + 1
    raise error


codecs.register_error("deepshelf-euro", _euro)


def _codec(data: bytes, encoding: str) -> str:
    """Big5 as Windows writes it, or else with the Hong Kong characters."""
    if encoding != "big5":
        return encoding
    return "big5hkscs" if "\ufffd" in data.decode("cp950", "replace") else "cp950"


def _could_be_gbk(data: bytes) -> bool:
    """A GBK word or two can be valid UTF-8. UTF-8 still wins, so that it always reads back as written."""
    if len(data) > _SAMPLE or not re.search(rb"[\xc4-\xd7]", data) or re.search(rb"[\x80-\xa0]", data):
        return False
    return _bits(data.decode("gb18030", "replace")) + 8 < _bits(data.decode())


def _decode_declared(data: bytes, label: str) -> Decoded | None:
    try:
        name = codecs.lookup(label.strip().lower().removeprefix("x-")).name
        name = _SUPERSETS.get(name, name)
        if name.startswith(("utf", "ascii")) or not (
            data.isascii() or "\ufffd" in data.decode(errors="replace")
        ):
            return None  # Saving again as UTF-8 leaves the old label behind.
        stated = Decoded(_read(data, name), name)
    except (LookupError, ValueError):
        return None
    if name == "cp1252":  # The default label of tools that never looked at the bytes.
        with suppress(NotTextError):
            if (guess := decode(data)).encoding in ("gb18030", "big5"):
                return guess
    return stated


def _decode_wide(data: bytes) -> Decoded:
    sample = data[:_SAMPLE]
    readings = {name: sample.decode(name, "replace") for name in (*_WIDE, "utf-8")}
    # Four bytes to a character would make even a failed UTF-32 reading look cheap.
    readings = {
        name: text for name, text in readings.items() if "32" not in name or "\ufffd" not in text[:-1]
    }
    best = min(readings, key=lambda name: _WIDE.get(name, 0) + _bits(readings[name]))
    reading = readings[best]
    if best in _WIDE and _plausible(reading):
        return Decoded(_read(data, best), best, assumed=True)
    if b"\0" in data and len(sample.translate(None, _CONTROLS)) > 0.9 * len(sample) and best == "utf-8":
        raise NotTextError(
            f"it is binary data or damaged text: it holds {unstorable(data.decode('latin-1'))}"
        )
    raise NotTextError("it is binary data, not text")


def _decode_legacy(data: bytes) -> Decoded:
    if _CHINESE_IN_UTF8.search(data):
        return Decoded(_read(data, "utf-8"), "utf-8")
    if re.search(rb"[\x01-\x07\x0e-\x1a]", data[:_SAMPLE].rstrip(b"\x1a")):
        return _decode_unusual(data)
    pieces = (match[0] for match in islice(_NON_ASCII_PIECE.finditer(data), _SAMPLE // 4))
    sample = b" ".join(pieces)[:_SAMPLE]
    readings = {name: sample.decode(_codec(sample, name), "replace") for name in (*_LEGACY, "utf-8")}
    prices = {name: _LEGACY.get(name, 0) + _bits(reading) for name, reading in readings.items()}
    if readings["utf-8"].count("\ufffd") == 1 and len(re.findall(rb"[\x80-\xff]", sample)) > 1:
        prices["utf-8"] -= 12  # one cut or one lost byte is an everyday accident
    best, second = sorted(prices, key=prices.__getitem__)[:2]
    if best != "utf-8" and not _plausible(readings[best]):
        return _decode_unusual(data)
    everyday = all(char.isascii() or char in _FREQUENT for char in readings[best])
    for name, typical in () if everyday else _LOOKALIKES.items():
        rest, count = re.subn(typical, "", sample.decode(name, "replace"))
        if 12 + 7 * count + _bits(rest) < prices[best]:
            raise NotTextError(f"it looks like {name.upper()} text, which is not supported; {_RESAVE}")
    if prices[second] - prices[best] < _CLEAR_LEAD_BITS:
        raise NotTextError(f"it is too short to tell {best.upper()} from {second.upper()}; {_RESAVE}")
    return Decoded(_read(data, best), best, assumed=True)


def _decode_unusual(data: bytes) -> Decoded:
    with suppress(NotTextError):
        if len(data) > 8:
            return _decode_wide(data)  # Chinese in UTF-16 need not hold a single NUL.
    raise NotTextError(
        "it is binary data, or text in an encoding other than UTF-8, UTF-16, UTF-32, GBK, Big5 "
        f"or Windows-1252; if it is text, {_RESAVE}"
    )


def _plausible(reading: str) -> bool:
    unusual = sum(not (char.isascii() and (char.isprintable() or char.isspace())) for char in reading)
    each = 15 if re.search("[\u0370-\u1fff\u3000-\U0010ffff]", reading) else 13
    return _bits(reading) - 5 * (len(reading) - unusual) <= 6 + each * unusual


def _bits(reading: str) -> float:
    odd = sum(price * len(pattern.findall(reading)) for pattern, price in _ODD_SEQUENCES)
    return odd + sum(map(_rarity, reading))


@lru_cache(maxsize=16384)
def _rarity(char: str) -> float:
    """Roughly -log2 of the chance of meeting this character in an office file."""
    if char.isascii():
        return 5 if char.isprintable() or char in "\t\n\r\f\v" else 18 if char in "\0\x1a\x1b" else 40
    if char in "éèàáíóúñçüöäßãêåøæ’‘“”–—…•€£°\xa0，。、：；（）？！《》「」\u3000":
        return 7
    if char in _FREQUENT:
        return 9.5
    if "\u4e00" <= char <= "\u9fff":
        # Both national standards put their everyday characters first.
        if b"\xb0" <= char.encode("gb2312", "ignore") < b"\xd8":
            return 14
        return 15 if b"\xa4" <= char.encode("big5", "ignore") < b"\xc7" else 20
    if char in "âëìîïòôõùûœðþýÀÁÂÃÄÅÆÇÈÉÊÍÎÑÓÔÕÖØÚÜÞ«»„¡¿©®™§±×÷·²³µ¼½¾¥¢ºª´":
        return 10
    if "가" <= char <= "힣":
        return 12
    if char.isprintable() and char != "\ufffd":
        return 20 if "\u3040" <= char < "\uff00" else 15
    return 24


# The most frequent characters of running text, names and forms, simplified and traditional.
_FREQUENT = frozenset(
    "一丁七万三上下不与专且世业东两严並个中临为主丽举久么义之乎乐九也习乡书乱亂了争事二于云五亚些亞交产京"
    "亲人亿什仅今仍从他代令以们件价任份企众优会伟传伤似但位低住体佔何余作你佳使來例供依便俊保信修個們倒候"
    "值偉做傑備傳傷僅像價億優儿元先光克免兒党入內全兩八公六兰共关兴兵其具养内再写军农冯冲决况准几出击刀分"
    "切划列刘则刚创初別利别到制刻則前剑剛副創劃劉劍力办功加务动助劳势勇動務勝勞勢包化北区医區十千升午半华"
    "协協单南占卢卫印即却卻历压原去县参參又及友双反发取受变口古另只叫可台史右叶号司吃各合同名后向吕吧听吳"
    "吴呂告员呢周味命和品响員哥哪唐售商問善喜單器嚴四回因团园围国图國圍園圖團土在地场址均坐型城域執基報場"
    "境增壓士声处备复夏外多夜大天太夫央失头奇女她好如始姓委姚姜娜娟婷子字存孙学孩孫學它宇安宋完宗官定宝实"
    "审客宣室宫宮害家容密富察實審寫寶对导封射将將專對導小少尔尚就尼尽局层居展属層屬山岛島崔州工左差己已巴"
    "市布师帝带師席帶常干平年并幹幾广应底府度座廖廣建开式引弟张張強弹强彈当形彭影往征待很律後徐得從復微徵"
    "德心必志快念态怎怕思怡急性总息您情惊想意愛感愿態慧應成我或战戰戶户房所手才打执批找承技把投抗护报拉招"
    "括拿持指按挥据掌排採接推提揮擊據支收改攻放政故效敌敏教敢数整敵數文斗料断斯新斷方於施旅族无既日早时昌"
    "明易星春是显時晚普景更書曹曾最會月有服望朝期木未本术朱机杀权李材村杜条来杨杰東板极构林果架查标树校样"
    "核根格案档桥梁條检楊業極楼構樂樓標模樣樹橋機檔檢權次欣欧款歐止正此步武歷死段殺母每比毛民气氣水求汉江"
    "汪決沈沒沙没河油治況法波注洋洲活派流济海消涛深清温港游湖源準溫满滿演漢潘激濟濤火点為热無然照熱營爭爱"
    "父爾片物特状狀独獨獲率玉王环现玲現球理環甚生產用田由电男画界留略畫當病發白百的皇皮益监盡監盧目直相省"
    "看真眼眾着知石码研破确確碼磊示礼社神票福禮离秀种科积称稅程税種稱積究空突立站竟章笑第等筑答策签算管箱"
    "節範築籤米类精系紀約紅級素紧細終組結絕給統經維網緊線編縣總織繼續红约级纪线组细织终经结给绝统继续维编"
    "网罗置羅美群義習老考者而职联聞聯聲職聽肖股育背胜胡能脸臉臨自至致臺與興舉航般船良色艳艺节花芳苏若英范"
    "草药获華营萬落葉著董蒋蔡蔣薪藏藝藥蘇蘭處號虽血行術街衛衝表袁被装裝裡西要見規視親覺觀见观规视觉角解言"
    "訂計記設許詞試話該認語說誰調談請論講謝證識譚議護變讓计订认让议记讲许论设证识词试话该语说请谁调谈谢谭"
    "豔象負財貨責費資賈質賬購賽负财责账货质购费贾资赛走赵起超越趙足跟路身車軍較輕輝輯轉车转轻较辉辑辦農边"
    "达过运近还这进远连送适选這通速造連進遊運過道達遠適選還邊邓那邦邮郑部郭郵都鄉鄧鄭配酒醫采里重量金銀銷"
    "錢鍾鎮鐵钟钱铁银销镇長长門開間關门问间闻队防阳阶阿附际陆陈降限院除陳陸陽隊階随際隨难雅集雖雙離難雲電"
    "需霞青静靜非面革韓韩音響頁項須預領頭題額願類顯页项须预领题额風风飛飞食養餘首香馬馮驗驚马验體高鬥魏魚"
    "鱼麗麼黃黄黑點黨龍龙"
)
