"""Why a file operation was refused. Tools show these as text, routes as status codes."""


class FileError(Exception):
    """Reads as `<path> <problem>`. A volume knows only its own paths; the tree adds the mount."""

    problem = "cannot be used."

    def __init__(self, path: str, problem: str | None = None) -> None:
        super().__init__(path, problem)
        self.path = path
        self.problem = problem or self.problem

    def __str__(self) -> str:
        return f"{self.path} {self.problem}"


class BadPathError(FileError):
    pass


class NotFoundError(FileError):
    problem = "was not found. Check the name with ls or glob."


class ReadOnlyError(FileError):
    problem = "is read-only: permission denied. Put your own version under /workspace/."


class KindError(FileError):
    """A name is a file or a folder, never both."""


class IsFolderError(KindError):
    problem = "is a folder. Name a file inside it."


class IsFileError(KindError):
    # deepagents' delete tool looks for the word in brackets to save itself a listing.
    problem = "is a file, not a folder (not_a_directory). Read it, or choose another folder name."


class BadContentError(FileError):
    pass


class TooLargeError(FileError):
    pass


class ChangedError(FileError):
    problem = "is not at the version you expected. Read it again, then repeat your change."


class UnavailableError(FileError):
    """Storage is busy or failing; the same call may work later."""
