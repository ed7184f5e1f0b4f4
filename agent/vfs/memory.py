"""A user's memory: every change is one locked step that also leaves a revision."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from agent.text import unstorable
from agent.vfs import paths
from agent.vfs.errors import BadContentError, BadPathError, FileError, NotFoundError
from agent.vfs.file import File, now
from agent.vfs.history import History, Revision
from agent.vfs.listed import ListedFiles
from agent.vfs.listing import Listing
from agent.vfs.records import TEXTS, Key, batches, locked
from agent.vfs.seen import MEMORIES
from agent.vfs.volume import Expect, Make, require


@dataclass
class Adoption:
    adopted: list[str] = field(default_factory=list)
    # Path -> why it stays out of listings.
    skipped: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Overview:
    files: dict[str, File]
    # The most recently changed files, and whether any that were asked after have gone.
    recent: list[str]
    any_gone: bool


class Memory(ListedFiles):
    root = MEMORIES
    space = TEXTS
    batch_size = 200

    def change(self, path: str, make: Make, operation: str) -> None:
        with self._locked() as listing:
            current = self._make_way(listing, path)
            file = make(current)
            if current is None or current.version != file.version:
                listing.check(path, len(file.data))
                History(listing).append(path, self._revision(operation, file), file)
                self._commit(listing, {path: file}, current)

    def remove(self, path: str, expect: Expect | None = None) -> None:
        with self._locked() as listing:
            self._expect(listing, path, expect)
            doomed = self._files_at(listing, path)
            if not doomed:
                raise NotFoundError(path)
            for batch in batches(doomed):
                listing.transaction.fetch(listing.keys(batch))
                for name in batch:
                    History(listing).append(name, self._revision("delete", None), None)
                crowded = History(listing).is_crowded
                self._commit(listing, dict.fromkeys(batch))
            if crowded:
                History(listing).prune()

    def forget(self, path: str, expect: Expect | None = None) -> None:
        """Deletes, and erases the history too; also that of files deleted before."""
        if not self.listing().file(path):
            # A folder may hold files that only the store knows of.
            self.adopt()
        with self._locked() as listing:
            self._expect(listing, path, expect)
            doomed = self._files_at(listing, path)
            doomed += [entry.path for entry in listing.deleted() if paths.within(entry.path, path)]
            if not doomed:
                raise NotFoundError(path)
            for batch in batches(doomed, 25):
                listing.transaction.fetch(listing.keys(batch))
                for name in batch:
                    History(listing).erase(name)
                self._commit(listing, dict.fromkeys(batch))

    def history(self, path: str) -> list[Revision]:
        self._catch_up(self.listing(), [path])
        if revisions := History(self.listing()).revisions(path):
            return revisions
        raise NotFoundError(path, "has no history. Name one file, spelled as it was saved.")

    def revision(self, path: str, number: int) -> File:
        return History(self.listing()).file(path, number)

    def merge(self, path: str, revisions: Iterable[tuple[Revision, File | None]]) -> int:
        """Appends those of an archive's revisions, oldest first, that are not here yet. Returns how many."""
        with self._locked() as listing:
            current, history = self._adopt(listing, [path])[path], History(listing)
            have = {(revision.at, revision.version) for revision in history.revisions(path)}
            new = [pair for pair in revisions if (pair[0].at, pair[0].version) not in have]
            if not new:
                return 0
            if newest := new[-1][1]:
                self._make_way(listing, path)
                listing.check(path, len(newest.data))
            for revision, file in new:
                history.append(path, revision, file)
            self._commit(listing, {path: newest}, current)
            return len(new)

    def adopt(self) -> Adoption:
        """Brings listings, history and search into line with whatever was written past this class."""
        result = Adoption()
        with self._locked() as listing:
            listed = {entry.path: entry.mark for entry in listing.walk(paths.ROOT)}
            present = {key: file.version for key, file in self._everything()}
            # Those that are gone come first: they may be in the way of the others.
            stale = [*(listed.keys() - present.keys()), *(p for p in present if listed.get(p) != present[p])]
            for batch in batches(stale):
                self._adopt(listing, batch, result)
                listing.transaction.commit()
        return result

    def overview(self, wanted: Sequence[str], asked_after: Sequence[str]) -> Overview:
        """All that a prompt needs, in two queries."""
        listing = self.listing()
        listing.transaction.fetch([*listing.file_keys([*wanted, *asked_after]), *self._text_keys(wanted)])
        is_first_turn = not listing.usage["recent"] and not any(map(listing.record, wanted))
        if is_first_turn and self.adopt().adopted:
            # There was memory that another backend wrote.
            return self.overview(wanted, asked_after)
        files = self._catch_up(listing, wanted)
        recent = [paths.below(self.root, name) for name in listing.usage["recent"]]
        return Overview(files, recent, not all(map(listing.file, asked_after)))

    # Where the current text is kept; `DiskMemory` overrides these.

    def _text_keys(self, names: Iterable[str]) -> list[Key]:
        return [(TEXTS, path) for path in names]

    def _current(self, listing: Listing, path: str) -> File | None:
        record = listing.transaction.get((TEXTS, path))
        return None if record is None else File.from_record(record)

    def _everything(self) -> Iterator[tuple[str, File]]:
        return ((key, File.from_record(record)) for key, record in self.records().find(TEXTS, {}).items())

    def _commit(self, listing: Listing, files: dict[str, File | None], replaces: File | None = None) -> None:
        for path, file in files.items():
            listing.transaction.set((TEXTS, path), file.record(replaces, now()) if file else None)
        listing.transaction.commit()

    def _files_at(self, listing: Listing, path: str) -> list[str]:
        """A listed file's text is in its history already, so only an unlisted one is downloaded."""
        listed = [entry.path for entry in listing.walk(path)]
        return listed or [name for name, file in self._adopt(listing, [path]).items() if file]

    @contextmanager
    def _locked(self) -> Iterator[Listing]:
        with locked(self.records()) as transaction:
            yield Listing(transaction, self.root)

    def _expect(self, listing: Listing, path: str, expect: Expect | None) -> None:
        if expect:
            current = self._adopt(listing, [path])[path]
            require(expect, path, current.version if current else None)

    def _make_way(self, listing: Listing, path: str) -> File | None:
        """The current file, with it and whatever the listing has in its way brought up to date."""
        current = self._adopt(listing, [path])[path]
        if current is None:
            for batch in batches(listing.in_the_way(path)):
                if any(self._adopt(listing, batch).values()):
                    break
            listing.check_kind(path)
        return current

    def _catch_up(self, listing: Listing, names: Sequence[str]) -> dict[str, File]:
        listing.transaction.fetch([*listing.file_keys(names), *self._text_keys(names)])
        return self._reconcile(listing, {path: self._current(listing, path) for path in names})

    def _reconcile(self, listing: Listing, files: dict[str, File | None]) -> dict[str, File]:
        """Those of the files that exist. Takes the lock only if one was changed from outside."""
        if stale := [path for path, file in files.items() if _differs(listing, path, file)]:
            with self._locked() as fresh:
                self._adopt(fresh, stale)
        return {path: file for path, file in files.items() if file}

    def _adopt(
        self, listing: Listing, names: Sequence[str], result: Adoption | None = None
    ) -> dict[str, File | None]:
        """The current files. One that was changed from outside first gets its revision."""
        result = result or Adoption()
        listing.transaction.fetch([*listing.keys(names), *self._text_keys(names)])
        files = {path: self._current(listing, path) for path in names}
        for path, file in files.items():
            if not _differs(listing, path, file):
                continue
            try:
                if file:
                    _check_adoptable(listing, path, file)
            except FileError as error:
                result.skipped[self.root + path] = error.problem
                continue
            revision = self._revision("adopt" if file else "delete", file, external=True)
            History(listing).append(path, revision, file)
            result.adopted.append(self.root + path)
        return files

    def _revision(self, operation: str, file: File | None, *, external: bool = False) -> Revision:
        author, thread_id = ("external", None) if external else (self._scope.author, self._scope.thread_id)
        size, version = (len(file.data), file.version) if file else (0, None)
        return Revision(0, now(), author, thread_id, operation, size, version)


def _differs(listing: Listing, path: str, file: File | None) -> bool:
    return (listing.file(path) or {}).get("version") != (file and file.version)


def _check_adoptable(listing: Listing, path: str, file: File) -> None:
    if path == paths.ROOT or paths.normalise(path) != path:
        raise BadPathError(path, f"has the key {path!r}; store it as {paths.normalise(path)!r}.")
    if file.raw is None and (reason := unstorable(file.text)):
        raise BadContentError(path, f"cannot be stored: {reason}")
    listing.check_kind(path)
