"""Export and import of one user's memories, history and uploads. Both block, and raise `FileError`."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import PurePosixPath
from tempfile import TemporaryFile
from typing import IO

from agent import limits
from agent.vfs import archive_format as layout
from agent.vfs import paths
from agent.vfs.archive_format import Archive, IndexLine
from agent.vfs.errors import BadContentError, FileError, IsFolderError, NotFoundError, TooLargeError
from agent.vfs.file import File, digest, now
from agent.vfs.filesystem import Filesystem
from agent.vfs.history import KEPT, History, Revision
from agent.vfs.listing import Listing
from agent.vfs.memory import Memory
from agent.vfs.records import Transaction
from agent.vfs.uploads import Uploads, read_document
from agent.vfs.zipped import BadArchiveError

ARCHIVE_BYTES = 2 * limits.USER_BYTES
# One file's history is held in memory while it is merged.
_HISTORY_BYTES = KEPT * limits.FILE_BYTES + limits.UPLOAD_BYTES


@dataclass
class Report:
    imported: list[str] = field(default_factory=list)
    unchanged: int = 0
    replaced: list[str] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)


def export_archive(filesystem: Filesystem, stream: IO[bytes]) -> None:
    """Takes no lock for the whole: each file is as it was at one moment, together with its history."""
    left_out = filesystem.adopt().skipped
    manifest = {"application": layout.APPLICATION, "format": layout.FORMAT, "exported_at": now()}
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as zipped, TemporaryFile() as index:
        described = json.dumps(manifest | {"left_out": left_out}, indent=2)
        _add(zipped, layout.MANIFEST, described.encode(), now())
        for export in (_export_memories, _export_uploads):
            for line in export(filesystem, zipped):
                index.write(line.model_dump_json(exclude_defaults=True).encode() + b"\n")
        member = _member(layout.INDEX, now())
        member.file_size = index.tell()
        index.seek(0)
        with zipped.open(member, "w") as target:
            target.writelines(index)


def import_archive(filesystem: Filesystem, stream: IO[bytes]) -> Report:
    """Adds to what is there and deletes nothing. If it is cut short, importing again finishes it."""
    archive = Archive(stream)
    filesystem.adopt()
    planned = _Import(filesystem, archive, rehearsing=True).run()
    return _Import(filesystem, archive, rehearsing=False).run() if planned.imported else planned


def _export_memories(filesystem: Filesystem, zipped: zipfile.ZipFile) -> Iterator[IndexLine]:
    listing, written = filesystem.memory.listing(), set()
    for inner in sorted({entry.path for entry in (*listing.walk(paths.ROOT), *listing.deleted())}):
        history, kept, file = History(filesystem.memory.listing()), [], None
        for revision in reversed(history.revisions(inner)):
            # What is written or forgotten meanwhile can take a revision away.
            with suppress(NotFoundError):
                file = history.file(inner, revision.id) if revision.version else None
                if file and file.version not in written:
                    written.add(file.version)
                    _add(zipped, layout.body_path(file.version), file.data, revision.at)
                kept.append(revision)
        if file:
            _add(zipped, Memory.root + inner, file.data, kept[-1].at)
        if kept:
            yield IndexLine.model_construct(path=Memory.root + inner, revisions=kept)


def _export_uploads(filesystem: Filesystem, zipped: zipfile.ZipFile) -> Iterator[IndexLine]:
    for entry in sorted(filesystem.walk(Uploads.root)):
        with suppress(NotFoundError):
            _add(zipped, entry.path, filesystem.get(entry.path), entry.modified_at)
            yield IndexLine(path=entry.path)


def _add(zipped: zipfile.ZipFile, path: str, data: bytes, at: str) -> None:
    zipped.writestr(_member(path, at), data)


def _member(path: str, at: str) -> zipfile.ZipInfo:
    time = datetime.fromisoformat(at).timetuple()[:6]
    member = zipfile.ZipInfo(path[1:], time if 1980 <= time[0] <= 2107 else (1980, 1, 1, 0, 0, 0))
    member.compress_type = zipfile.ZIP_DEFLATED
    return member


class _Import:
    """One pass over an archive. A rehearsal reads and decides all the same, on listings never committed."""

    def __init__(self, filesystem: Filesystem, archive: Archive, *, rehearsing: bool) -> None:
        self._filesystem, self._archive, self._rehearsing = filesystem, archive, rehearsing
        self._report = Report(skipped=dict(archive.skipped))
        self._unpacked = 0
        memory = Transaction(filesystem.memory.records())
        # On disk, memory has records and a quota of its own.
        uploads = Transaction(filesystem.uploads.records()) if filesystem.local(Memory.root) else memory
        self._listings = {
            Memory.root: Listing(memory, Memory.root),
            Uploads.root: Listing(uploads, Uploads.root),
        }

    def run(self) -> Report:
        done = set()
        for line in self._archive.index():
            if line.path in done:
                raise BadArchiveError(layout.INDEX, f"names {line.path} twice. Export again.")
            done.add(line.path)
            self._one(line.path, line.revisions)
        for path in sorted(self._archive.files.keys() - done):
            self._one(path, [])
        return self._report

    def _one(self, path: str, revisions: list[Revision]) -> None:
        was_deleted = bool(revisions) and revisions[-1].version is None
        if path not in self._archive.files and not was_deleted:
            self._report.skipped[path] = "was taken out of the archive after the export."
        elif paths.within(path, Memory.root):
            self._memory(path, revisions)
        elif path in self._archive.files:
            self._upload(path)

    def _memory(self, path: str, revisions: list[Revision]) -> None:
        inner = paths.below(Memory.root, path)
        self._count(path, revisions)
        here = History(self._filesystem.memory.listing()).revisions(inner)
        current = here[0].version if here else None
        new = [(revision, self._archive.body(revision)) for revision in _missing(revisions, here)]
        if (edited := self._edited(path, revisions)) and (new or not _has_edit(here, edited)):
            new.append((_revision("adopt", "external", edited), edited))
        if not new:
            self._report.unchanged += 1
            return
        if current and new[-1][1] is None:
            # The history of a deletion elsewhere must not delete what is here.
            stays = self._filesystem.memory.revision(inner, here[0].id)
            new.append((_revision("restore", "user", stays), stays))
        if here and not _overlap(revisions, here[:1]) and len(new) > (room := max(KEPT - len(here), 2)):
            self._report.skipped[path] = f"has {len(new) - room} old revisions more than there is room for."
            new = new[-room:]
        newest = new[-1][1]
        if current and newest and newest.version != current:
            self._report.replaced.append(path)
        self._report.imported.append(path)
        if self._rehearsing:
            self._rehearse(Memory.root, path, len(newest.data) if newest else None)
        else:
            self._filesystem.memory.merge(inner, new)

    def _count(self, path: str, revisions: list[Revision]) -> None:
        """The zip's own sizes are not enough: any number of revisions can name one body."""
        size = sum(revision.size for revision in revisions)
        if size > _HISTORY_BYTES:
            raise TooLargeError(
                path, f"has a history of over {_HISTORY_BYTES // limits.MB} MB. Leave it out."
            )
        self._unpacked += size
        layout.check_unpacked(self._unpacked)

    def _edited(self, path: str, revisions: list[Revision]) -> File | None:
        """The file, if a person added or changed it. It is taken in as a PUT would take it."""
        if path not in self._archive.files:
            return None
        if revisions and digest(self._archive.read(path)) == revisions[-1].version:
            return None
        given = File.from_bytes(self._archive.read(path, limits.FILE_BYTES))
        if given.problem:
            raise BadContentError(path, f"takes text only, and documents go to uploads/: {given.problem}")
        if len((file := File(given.text)).data) > limits.FILE_BYTES:
            raise TooLargeError(path, f"is over the limit of {limits.FILE_BYTES // limits.MB} MB in UTF-8.")
        return file

    def _upload(self, path: str) -> None:
        data = self._archive.read(path)
        version, target = digest(data), path
        if self._upload_version(path) not in (None, version):
            # Uploads have no history, so both are kept. The same bytes always get the same name.
            name = PurePosixPath(path)
            target = paths.normalise(str(name.with_stem(f"{name.stem} (imported {version[:8]})")))
        if (there := self._upload_version(target)) == version:
            self._report.unchanged += 1
            return
        if there:
            raise BadArchiveError(path, f"differs from both that file and {target} here. Rename one.")
        self._report.imported.append(target)
        if target != path:
            self._report.renamed[path] = target
        if self._rehearsing:
            self._rehearse(Uploads.root, target, len(data), version)
        else:
            inner = paths.below(Uploads.root, target)
            self._filesystem.uploads.save(
                inner, _document(target, data), lambda found: found in (None, version)
            )
            self._listings[Uploads.root].add(inner, len(data), now(), version)

    def _upload_version(self, path: str) -> str | None:
        return (self._listings[Uploads.root].file(paths.below(Uploads.root, path)) or {}).get("version")

    def _rehearse(self, root: str, path: str, size: int | None, version: str = "") -> None:
        # This also refuses a name that the disk cannot hold.
        local = self._filesystem.local(path)
        if size is None:
            return
        if local and local.is_dir():
            raise IsFolderError(path, "is a file in the archive and a folder here. Rename one.")
        listing, inner = self._listings[root], paths.below(root, path)
        listing.transaction.fetch(listing.keys([inner]))
        try:
            listing.check(inner, size)
        except FileError as error:
            error.path = paths.join(root, error.path)
            raise
        listing.add(inner, size, now(), version)


def _overlap(revisions: list[Revision], here: list[Revision]) -> int:
    """How many of an archive's revisions there are up to the last one that is also here."""
    have = {(each.at, each.version) for each in here}
    return max((n for n, each in enumerate(revisions, start=1) if (each.at, each.version) in have), default=0)


def _missing(revisions: list[Revision], here: list[Revision]) -> list[Revision]:
    """Not those before the overlap: they have aged out here, and would put an old text on top."""
    return revisions[_overlap(revisions, here) :]


def _has_edit(here: list[Revision], file: File) -> bool:
    """Whether it is the current text, or an earlier import brought it."""
    versions = [each.version for n, each in enumerate(here) if n == 0 or each.author == "external"]
    return file.version in versions


def _revision(operation: str, author: str, file: File) -> Revision:
    return Revision(0, now(), author, None, operation, len(file.data), file.version)


def _document(path: str, data: bytes) -> File:
    try:
        return read_document(path, data)
    except TooLargeError as error:
        # Found only now, half way through the import, so it is kept without its text.
        return File("", data, problem=str(error.__cause__))
