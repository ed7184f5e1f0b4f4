"""One line of the mount table."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from deepagents.backends.protocol import BackendProtocol

from agent import limits
from agent.teams import Team
from agent.vfs.actor import Actor, Role
from agent.vfs.errors import ReadOnlyError
from agent.vfs.volumes.base import Volume

Action = Literal["write", "move", "delete"]
# In a folder, as a store item each, as records below an owner's namespace, in a thread's state, among the
# platform's threads and crons, or as a developer's backend decides.
Kept = Literal["disk", "items", "records", "thread", "platform", "backend"]


@dataclass(frozen=True)
class Mount:
    """A folder and what holds it. `about` is its line in the prompt."""

    path: str
    backend: BackendProtocol | Volume
    about: str
    agent_writes: bool = False
    user_writes: bool = False
    # The size of the largest file, if there is a limit.
    limit: int | None = limits.FILE_BYTES
    _: KW_ONLY
    searchable: bool = False
    owner: Literal["deployment", "team", "user", "thread"] = "deployment"
    # Who reaches it, if not every user.
    team: Team | None = None
    # Full paths: the folder that holds skills, and the files that are in every prompt.
    skills: str | None = None
    prompt_files: tuple[str, ...] = ()
    # How many of its latest files every prompt names. It must have a history.
    named_in_prompt: int = 0
    # What is allowed on a mount that is otherwise closed.
    agent_moves: bool = False
    agent_deletes: bool = False
    framework_writes: bool = False
    # The assistant's changes wait for the user's approval.
    approval: bool = False
    # What a refused write is told, in place of the usual advice.
    refusal: str | None = None
    # Every file is a document that stays as it came, even if it is text.
    originals: bool = False
    # Threads may have files of their own under this name, and those stay in view.
    shares_name: bool = False
    # To tell users where files are: a folder, or a namespace divided by /, with {user} and {thread} in it.
    kept: Kept = "backend"
    kept_in: str = ""

    @property
    def volume(self) -> Volume:
        assert isinstance(self.backend, Volume), "build_backend makes a volume of every backend"
        return self.backend

    @property
    def history(self) -> bool:
        return self.volume.has_history

    @property
    def is_listed(self) -> bool:
        return bool(self.about) or not self.shares_name

    @property
    def facts_file(self) -> str | None:
        """The prompt file that a turn makes, blank, if it is missing."""
        return self.prompt_files[0] if self.prompt_files and self.owner == "user" else None

    @property
    def line(self) -> str:
        """What the prompt says of it."""
        return f"- {self.path}/: {self.about}{'' if self.agent_writes else ' (read-only)'}"

    def check(self, actor: Actor, path: str, action: Action) -> None:
        if not self.allows(actor.role, action):
            raise ReadOnlyError(path, self.refusal)
        if not self.framework_writes and actor.is_denied("write", path):
            problem = "is closed to you: permission denied. Say so, or write where you were told."
            raise ReadOnlyError(path, problem)

    def allows(self, role: Role, action: Action) -> bool:
        special = {"write": False, "move": self.agent_moves, "delete": self.agent_deletes}[action]
        return (
            (Role.USER in role and (self.user_writes or special))
            or (Role.ASSISTANT in role and (self.agent_writes or special))
            or (Role.FRAMEWORK in role and self.framework_writes and action == "write")
        )
