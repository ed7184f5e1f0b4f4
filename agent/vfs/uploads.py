"""A user's documents: the bytes as they came, and their text, extracted once."""

import base64

from agent.documents import DocumentTooLargeError, extract
from agent.vfs.errors import NotFoundError, TooLargeError
from agent.vfs.file import File, now
from agent.vfs.listed import ListedFiles
from agent.vfs.listing import Listing
from agent.vfs.records import Record, batches, locked
from agent.vfs.volume import Expect, require

BODIES = "uploads"
EXTRACTS = "extracts"


def read_document(path: str, data: bytes) -> File:
    try:
        found = extract(path.rpartition("/")[2], data)
    except DocumentTooLargeError as error:
        raise TooLargeError(path, f"was refused: {error}") from error
    return File(found.text, data, found.note, found.problem, found.image_type)


class Uploads(ListedFiles):
    root = "/uploads"
    space = EXTRACTS
    batch_size = 10

    def get(self, path: str) -> bytes:
        return base64.b64decode(self._record(BODIES, path)["content"])

    def put(self, path: str, data: bytes, expect: Expect | None = None) -> str:
        # Before the lock: a document can take seconds.
        return self.save(path, read_document(path, data), expect)

    def save(self, path: str, document: File, expect: Expect | None = None) -> str:
        with locked(self.records()) as transaction:
            listing = Listing(transaction, self.root)
            transaction.fetch(listing.keys([path]))
            require(expect, path, (listing.file(path) or {}).get("version"))
            listing.check(path, len(document.data))
            transaction.set((BODIES, path), document.content())
            extracted = {name: getattr(document, name) for name in ("text", "note", "problem", "image_type")}
            transaction.set((EXTRACTS, path), extracted)
            listing.add(path, len(document.data), now(), document.version)
        return document.version

    def remove(self, path: str, expect: Expect | None = None) -> None:
        with locked(self.records()) as transaction:
            listing = Listing(transaction, self.root)
            doomed = [entry.path for entry in listing.walk(path)]
            require(expect, path, (listing.file(path) or {}).get("version"))
            if not doomed:
                raise NotFoundError(path)
            for batch in batches(doomed):
                transaction.fetch(listing.keys(batch))
                for name in batch:
                    transaction.set((BODIES, name), None)
                    transaction.set((EXTRACTS, name), None)
                    listing.drop(name)
                transaction.commit()

    def _file(self, record: Record) -> File:
        return File(record["text"], None, record["note"], record["problem"], record["image_type"])
