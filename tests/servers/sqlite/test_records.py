import json
import sqlite3
from contextlib import closing

import pytest

from agent.servers.sqlite.checkpoints import open_checkpointer
from agent.servers.sqlite.records import RecordTable
from tests.stored.sample import THREAD, unpack
from tests.support.servers import ROOT

pytestmark = pytest.mark.anyio


async def test_format_1_keeps_its_threads_loses_its_orphans_and_can_shrink(tmp_path):
    folder = tmp_path / "data"
    unpack(ROOT / "tests" / "stored" / "format-1" / "platform", folder)
    with closing(sqlite3.connect(folder / "threads.sqlite")) as old:
        [(record,)] = old.execute("SELECT json FROM records")
    file = folder / "checkpoints.sqlite"
    with closing(sqlite3.connect(file)) as old, old:
        [(kept,)] = old.execute("SELECT count(*) FROM checkpoints")
        old.execute(
            "INSERT INTO checkpoints VALUES ('gone', '', '1', NULL, '', ?, '')", [b"orphan" * 200_000]
        )

    for _ in range(2):
        async with open_checkpointer() as checkpointer:
            rows = dict(await RecordTable(checkpointer).load(folder))
            await checkpointer.database.shrink()
            left = await checkpointer.conn.execute_fetchall("SELECT thread_id FROM checkpoints")
        values = json.loads(rows["values", THREAD])["values"]
        assert json.loads(rows["threads", THREAD]) | {"values": values} == json.loads(record)
        assert left == [(THREAD,)] * kept
    assert b"orphan" not in file.read_bytes()
    assert file.stat().st_size < 1_000_000
