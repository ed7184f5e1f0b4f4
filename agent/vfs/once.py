"""Claims on actions that must not happen twice, however often a run is resumed, replayed or copied."""

from agent.vfs.file import now
from agent.vfs.records import Record, Records, Transaction, locked

CLAIMS = "claims"


def claim(records: Records, key: str) -> Record | None:
    """Takes the claim, or returns the earlier one, whose `outcome` is None until it is settled."""
    with locked(records) as transaction:
        earlier = transaction.get((CLAIMS, key))
        if earlier is None:
            transaction.set((CLAIMS, key), {"at": now(), "outcome": None})
        return earlier


def look_up(records: Records, key: str) -> Record | None:
    return Transaction(records).get((CLAIMS, key))


def settle(records: Records, key: str, outcome: str | None) -> None:
    """Records what happened. None gives the claim back, for an action that certainly did not happen."""
    with locked(records) as transaction:
        transaction.set((CLAIMS, key), None if outcome is None else {"at": now(), "outcome": outcome})
