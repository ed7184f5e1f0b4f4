"""Claims on actions that must not happen twice, however often a run is resumed, replayed or copied.

Two processes that take one claim at the same moment are kept apart only by a lock.
"""

from agent.vfs.file import now
from agent.vfs.storage.records import Record, Records

CLAIMS = "claims"


def claim(records: Records, key: str) -> Record | None:
    """Takes the claim, or returns the earlier one, whose `outcome` is None until it is settled."""
    with records.lock():
        earlier = look_up(records, key)
        if earlier is None:
            renew(records, key)
        return earlier


def look_up(records: Records, key: str) -> Record | None:
    return records.get([(CLAIMS, key)])[0]


def settle(records: Records, key: str, outcome: object) -> None:
    """Records what happened. None gives the claim back, for an action that certainly did not happen."""
    records.put({(CLAIMS, key): None if outcome is None else {"at": now(), "outcome": outcome}})


def renew(records: Records, key: str) -> None:
    """Shows whoever waits for the outcome that the action is still going on."""
    records.put({(CLAIMS, key): {"at": now(), "outcome": None}})
