"""What a client is told when a server has no place for its request, in the same words on every server."""

from agent import limits

TOO_MANY_RUNS = (
    f"You have {limits.WAITING_RUNS} runs waiting, which is the limit. "
    "Wait until some have ended, or cancel them."
)
RETRY_AFTER = {"Retry-After": "10"}
DISK_FULL = (
    "The server's disk is full, so this was not saved. Reading and deleting still work: "
    "delete conversations or erase files to make room."
)
RUN_PENDING = "A run is in progress in this thread. Wait until it ends, or cancel it, then try again."
STILL_RUNNING = "This thread's run has not stopped yet, so nothing was deleted. Try again."
STOP_SECONDS = 30
