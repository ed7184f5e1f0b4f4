"""deepagents' backend protocol, sync and async, derived once from the tree's operations."""

from collections.abc import Callable, Coroutine
from itertools import islice
from typing import Any, Concatenate, ParamSpec, TypeVar

from deepagents.backends.protocol import (
    BackendProtocol,
    DeleteResult,
    EditResult,
    FileDownloadResponse,
    FileInfo,
    FileUploadResponse,
    GlobResult,
    GrepResult,
    LsResult,
    ReadResult,
    WriteResult,
)
from deepagents.backends.utils import slice_read_response

from agent.vfs import content, errors
from agent.vfs.errors import FileError, NotFoundError
from agent.vfs.file import Edit, Entry, File
from agent.vfs.matching import searches_cut_short
from agent.vfs.paths import ROOT, normalise
from agent.vfs.tree import Tree, check_size
from agent.vfs.workers import off_loop

P = ParamSpec("P")
T = TypeVar("T")

_CODES: dict[type[FileError], str] = {
    errors.NotFoundError: "file_not_found",
    errors.ReadOnlyError: "permission_denied",
    errors.IsFolderError: "is_directory",
    errors.BadPathError: "invalid_path",
}


def _awaitable(
    method: Callable[Concatenate[Any, P], T],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    async def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await off_loop(method, self, *args, **kwargs)

    return call


class Backend(Tree, BackendProtocol):
    """Errors are values here. The stock tools put `Error: ` before those of reading, not those of writing."""

    def ls(self, path: str) -> LsResult:
        try:
            backwards = self.named(normalise(path)).volume.newest_first
            return LsResult(entries=[_info(entry) for entry in sorted(self.entries(path), reverse=backwards)])
        except FileError as error:
            return LsResult(error=self.explain(error))

    def read(self, file_path: str, offset: int = 0, limit: int = 2000) -> ReadResult:
        try:
            path = normalise(file_path)
            file = self.load(path)
            text = content.text_of(path, file)
        except FileError as error:
            return ReadResult(error=str(error))
        page = slice_read_response({"content": text, "encoding": "utf-8"}, offset, limit)
        if offset <= 0 and page.next_offset is None and not (page.error or page.no_lines_requested):
            self.scope.actor.seen.saw(path, file)
        return page

    def glob(self, pattern: str, path: str | None = None) -> GlobResult:
        try:
            with searches_cut_short() as cut:
                found = self.matching(pattern, path or ROOT)
            if not found and path and (meant := self.meant(path)):
                return self.glob(pattern, meant)
            return GlobResult(matches=[_info(entry) for entry in sorted(found)], truncated=bool(cut))
        except FileError as error:
            return GlobResult(error=str(error))

    def grep(
        self, pattern: str, path: str | None = None, glob: str | None = None, *, max_count: int | None = None
    ) -> GrepResult:
        try:
            with searches_cut_short() as cut:
                found = self.lines_with(pattern, path or ROOT, glob)
                matches = sorted(islice(found, max_count), key=lambda match: match["path"])
                has_more = next(found, None) is not None
            if not matches and path and (meant := self.meant(path)):
                return self.grep(pattern, meant, glob, max_count=max_count)
            return GrepResult(matches=matches, truncated=has_more or bool(cut))
        except FileError as error:
            return GrepResult(error=f"Error: {error}")

    def write(self, file_path: str, content: str) -> WriteResult:
        try:
            return WriteResult(path=self.write_text(file_path, content))
        except FileError as error:
            return WriteResult(error=f"Error: {error}")

    def write_text(self, path: str, text: str) -> str:
        """`write`, but it raises. Returns the normalised path."""

        def make(current: File | None) -> File:
            self.check_replacing(path, current)
            if current and seen.is_strict:
                content.refuse_flattening(path, current, text)
            return file

        (path, mount), seen = self.to_change(path, "write"), self.scope.actor.seen
        if len(text) > (mount.limit or len(text)):
            check_size(mount, path, len(text.encode("utf-8", "replace")))
        file = File(text) if mount.framework_writes else content.from_text(path, text)
        self.refuse_twin(path)
        self.change(path, make, "write")
        seen.wrote(path, file.version)
        return path

    def check_replacing(self, path: str, current: File | None) -> None:
        """Our tools replace neither a user's document nor text that the thread has not seen."""
        if current and (seen := self.scope.actor.seen).is_strict:
            content.refuse_document(path, content.readable(path, current))
            seen.require(path, current)

    def edit(self, file_path: str, old_string: str, new_string: str, replace_all: bool = False) -> EditResult:
        def make(current: File | None) -> File:
            if current is None:
                raise NotFoundError(path)
            edited, result.occurrences = content.edited(path, current, edit)
            # An edit shows the thread nothing of what others have put around it.
            if seen.knows(path, current.version):
                seen.wrote(path, edited.version)
            return edited

        edit, seen = Edit(old_string, new_string, replace_all), self.scope.actor.seen
        try:
            path = normalise(file_path)
            result = EditResult(path=path)
            self.change(path, make, "edit", edit)
        except FileError as error:
            meant = self.meant(error.path) if isinstance(error, NotFoundError) else None
            # An approval is for the path that the user was shown.
            if meant and not self.needs_approval(meant):
                return self.edit(meant, old_string, new_string, replace_all)
            return EditResult(error=f"Error: {self.explain(error)}")
        return result

    def delete(self, file_path: str) -> DeleteResult:
        try:
            path = normalise(file_path)
            self.remove(path)
        except FileError as error:
            return DeleteResult(error=f"Error: {self.explain(error)}")
        return DeleteResult(path=path)

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        responses = [FileUploadResponse(path) for path, _ in files]
        for response, (path, data) in zip(responses, files, strict=True):
            try:
                self.put(path, data)
            except FileError as error:
                response.error = _CODES.get(type(error), str(error))
        return responses

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        responses = [FileDownloadResponse(path) for path in paths]
        for response in responses:
            try:
                response.content = self.get(response.path)
            except FileError as error:
                response.error = _CODES.get(type(error), str(error))
        return responses

    als = _awaitable(ls)
    aread = _awaitable(read)
    aglob = _awaitable(glob)
    agrep = _awaitable(grep)
    awrite = _awaitable(write)
    aedit = _awaitable(edit)
    adelete = _awaitable(delete)
    aupload_files = _awaitable(upload_files)
    adownload_files = _awaitable(download_files)


def _info(entry: Entry) -> FileInfo:
    path = entry.path + "/" if entry.is_dir else entry.path
    return {"path": path, "is_dir": entry.is_dir, "size": entry.size, "modified_at": entry.modified_at}
