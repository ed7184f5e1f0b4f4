"""What one edit adds to the next search, on PostgreSQL."""

from functools import partial

from tests.benchmarks import storage, tables
from tests.benchmarks.stacks import OURS
from tests.benchmarks.storage import QUESTIONS, User
from tests.benchmarks.timing import interleaved, timed

FILES = 10_000


def measure(user, clock=timed):
    """Seconds for a warm search, and for the first after an edit: each a mean over the questions."""

    def mean(operation):
        return sum(user.sample(operation, clock) for _ in QUESTIONS) / len(QUESTIONS)

    user.search()
    operations = (User.search, User.search_after_edit)
    return list(interleaved({one: partial(mean, one) for one in operations}, least=15).values())


def report(shelves):
    with storage.user(OURS, shelves.url(OURS, FILES), FILES) as user:
        seconds = measure(user)
    row = [f"At {FILES:,} files", *map(tables.ms, seconds), *tables.costs(*seconds, at_most=2)]
    tables.show(
        "The first search after one edit:", ["", "Warm", "After an edit", "Ratio", "Target", "Result"], [row]
    )
