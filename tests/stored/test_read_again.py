"""Uploads that format 1's readers refused or misread are right without a new upload."""

import base64
import hashlib
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.documents.reading.builders import at, drawn
from tests.stored.sample import STORAGES, unpack
from tests.support import office
from tests.support.deepseek import FakeDeepSeek, obey, steps
from tests.support.servers import BOB, TEAM_ENV, serve

REFUSAL = "The file is a zip archive, which is not supported. Unpack it and upload the files."
# Name: the bytes, what format 1's reader made of them, and a word that it missed.
UPLOADS = {
    "资料.zip": (office.zipped({"a.txt": "周五迁移机房"}), {"text": "", "problem": REFUSAL}, "机房"),
    "合同.pdf": (
        drawn([at(60, 80, "如乙方逾期交货，应向甲方支付违"), at(60, 96, "约金三万元。")]),
        {"text": "## Page 1\n如乙方逾期交货，应向甲方支付违\n约金三万元。\n"},
        "违约金",
    ),
}


def add_upload(database, name, data, extract):
    """As three records, modelled on those of the sample's own upload."""
    changes = {
        "uploads": {"content": base64.b64encode(data).decode()},
        "extracts": {"note": None, **extract},
        "listing": {"size": len(data), "version": hashlib.sha256(data).hexdigest()[:32]},
    }
    with closing(sqlite3.connect(database)) as store, store:
        rows = store.execute("SELECT prefix, key, value FROM store WHERE key LIKE '%/费用.csv'").fetchall()
        assert len(rows) == len(changes)
        for prefix, key, value in rows:
            record = json.loads(value) | changes[prefix.rpartition(".")[2]]
            row = prefix, key.replace("费用.csv", name), json.dumps(record).encode()
            store.execute("INSERT INTO store (prefix, key, value) VALUES (?, ?, ?)", row)


# grep or search goes first, so that it cannot rely on another tool having read the file.
@pytest.mark.slow
@pytest.mark.parametrize(("storage", "first"), list(zip(STORAGES, ("grep", "search_files"), strict=True)))
def test_read_file_grep_and_search_see_the_new_text(storage, first, tmp_path):
    unpack(Path(__file__).with_name("format-1") / storage, tmp_path / "old")
    for name, (data, extract, _) in UPLOADS.items():
        add_upload(tmp_path / "old" / "store.sqlite", name, data, extract)
    settings = TEAM_ENV | {"DEEPSHELF_STORAGE": storage}
    with FakeDeepSeek(obey) as fake, serve(fake.env | settings, tmp_path / "old") as server:
        http = server.http(BOB)
        for name, (data, _, word) in UPLOADS.items():
            calls = {
                "read_file": {"file_path": f"/uploads/{name}"},
                "grep": {"pattern": word, "path": "/uploads", "output_mode": "content"},
                "search_files": {"query": word},
            }
            for tool in dict.fromkeys([first, *calls]):
                asked = http.post("/create_context").json() | {"message": steps((tool, calls[tool]))}
                reply = http.post("/chat", json=asked).json()["reply"]
                assert word in reply and (tool == "read_file" or name in reply), reply
            assert http.get(f"/files/uploads/{name}").content == data
