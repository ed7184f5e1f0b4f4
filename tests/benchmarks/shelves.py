"""PostgreSQL databases that hold one user's memory: a database for each stack and number of files."""

import random
from contextlib import ExitStack
from functools import cached_property
from itertools import accumulate

import psycopg

from tests.benchmarks import stacks
from tests.support import services
from tests.support.stores import open_store

FILE_BYTES = 4096
FOLDER_FILES = 10

_COMMON = (
    "the budget meeting report invoice client contract review travel supplier quarter deadline approved "
    "payment team launch 预算 会议 报告 发票 客户 合同 审批 出差 供应商 季度 截止 付款 团队 上线"
)
# Zipf's law, as in prose: the words of office work are in nearly every file, and there is a long tail.
_WORDS = [*_COMMON.split(), *(f"item{number}" for number in range(20_000))]
_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


def path_of(number):
    return f"/memories/topic-{number // FOLDER_FILES}/note-{number}.md"


def text_of(number):
    words = random.Random(number).choices(_WORDS, cum_weights=_WEIGHTS, k=FILE_BYTES // 4)
    lines = [
        f"# Note {number}",
        "Status: open",
        *(" ".join(words[at : at + 12]) for at in range(0, 1020, 12)),
    ]
    return "\n".join(lines).encode()[:FILE_BYTES].decode(errors="ignore")


class Shelves(ExitStack):
    """Each database is filled once, and shared by the parts that need it."""

    def __init__(self):
        super().__init__()
        self._urls = {}

    @cached_property
    def postgres(self):
        return self.enter_context(services.postgres())

    def url(self, stack, files):
        if (stack, files) not in self._urls:
            self._urls[stack, files] = self._filled(stack, files)
        return self._urls[stack, files]

    def _filled(self, stack, files):
        url = self.postgres.new_database()
        with open_store("postgres", url) as store, psycopg.connect(url, autocommit=True) as connection:
            backend = stacks.backend(stack, store)
            # One by one, as an agent would: the stock listing skips files that were written together.
            for number in range(files):
                stacks.succeeded(backend.write(path_of(number), text_of(number)))
                if number in (100, 1000):
                    connection.execute("ANALYZE")
            # What autovacuum would have done by the time a user has this many.
            connection.execute("VACUUM ANALYZE")
        return url
