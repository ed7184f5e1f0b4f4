"""Which mount a path is on, and whether the caller may read or change it there."""

from collections.abc import Sequence
from dataclasses import replace

from agent.vfs import near, paths
from agent.vfs.actor import Role, refuse_if_stopped
from agent.vfs.errors import BadPathError, NeedsApprovalError, ReadOnlyError, UnavailableError
from agent.vfs.file import Entry
from agent.vfs.mount import Action, Mount
from agent.vfs.scope import Scope

_OUTSIDE_A_RUN = (
    "cannot be changed outside a run. Give build_backend a store, or start a tool's threads with "
    "LangChain's ContextThreadPoolExecutor."
)


class Table:
    def __init__(self, scope: Scope, default: Mount, mounts: Sequence[Mount]) -> None:
        self.scope, self.default_mount = scope, default
        # Every mount, whoever may reach it.
        self.table = {mount.path: mount for mount in mounts}
        self._reserved = [mount.path for mount in mounts if not mount.shares_name]

    @property
    def mounts(self) -> dict[str, Mount]:
        """Those that this user reaches, with the rights that this user has."""
        reached = (self._reached(mount) for mount in self.table.values())
        return {mount.path: mount for mount in reached if mount}

    def mount_of(self, path: str) -> Mount:
        """For a normalised path. Under a shared name, a file that the thread has is the thread's."""
        mount = self.named(path)
        own = self.default_mount.volume.walk(path) if mount.shares_name else []
        is_own = any(entry.path == path for entry in own) or (own and not mount.volume.walk(path))
        return self.default_mount if is_own else mount

    def named(self, path: str) -> Mount:
        """The mount whose name a normalised path has, whatever the thread holds."""
        for name in reversed([*paths.ancestors(path), path][:2]):
            if name in self.table and (mount := self._reached(self.table[name])):
                return mount
        paths.refuse_near_miss(path, self._reserved)
        return self.default_mount

    def mounts_at(self, folder: str) -> list[Mount]:
        """Those that can have something in it. The last one's files come first."""
        mount = self.named(folder)
        return [mount, self.default_mount] if mount.shares_name else [mount]

    def shows(self, mount: Mount, path: str) -> bool:
        """Run input can put `/skills/x` into the state; a mount hides what lies beneath it."""
        if mount is not self.default_mount:
            return True
        try:
            return self.mounts_at(path)[-1] is mount
        except BadPathError:
            return False

    def key_of(self, mount: Mount) -> tuple[str | None, str]:
        """For caches: equal for all who see the same files. A developer's backend may differ by user."""
        return (None if mount.team else self.scope.user, mount.path)

    def may_read(self, path: str) -> bool:
        return not self.scope.actor.is_denied("read", path)

    def to_read(self, path: str) -> tuple[str, Mount]:
        """The normalised path and its mount."""
        path = paths.normalise(path)
        if not self.may_read(path):
            raise ReadOnlyError(path, "is closed to you: permission denied. Say so.")
        return path, self.mount_of(path)

    def to_change(self, path: str, action: Action) -> tuple[str, Mount]:
        """The normalised path and its mount, if the caller may do this there."""
        path, actor = paths.normalise(path), self.scope.actor
        refuse_if_stopped(path)
        mount = self.mount_of(path)
        if path == mount.path:
            raise ReadOnlyError(
                path, "is a mount's root, which cannot be written or deleted. Name a path in it."
            )
        is_in_no_team = mount.shares_name and mount.owner == "team" and not mount.team
        if is_in_no_team and (meant := self._near_team(path)):
            raise ReadOnlyError(path, f"is not in a team folder of this user. Did you mean {meant}?")
        mount.check(actor, path, action)
        if mount.kept in ("items", "records") and self.scope.lacks_servers_store:
            raise UnavailableError(path, _OUTSIDE_A_RUN)
        if Role.USER in actor.role:
            return path, mount
        if mount.approval and not actor.has_approval(path):
            raise NeedsApprovalError(path)
        shared = {paths.top(each.path) for each in self.table.values() if each.team}
        if shared and mount is self.default_mount and not mount.volume.walk(path):
            paths.refuse_near_miss(path, shared)
        return path, mount

    def needs_approval(self, path: str) -> bool:
        mount = self.named(path)
        return mount.approval and mount.agent_writes

    def _near_team(self, path: str) -> str | None:
        """The same path in the one team of this user whose name looks like that in `path`."""
        folder = [*paths.ancestors(path), path][:2][-1]
        teams = [Entry(mount.path, is_dir=True) for mount in self.mounts.values() if mount.team]
        meant = near.near_match(lambda _: teams, folder)
        return meant and meant + path[len(folder) :]

    def _reached(self, mount: Mount) -> Mount | None:
        if mount.team is None or mount.team.writes(self.scope.user):
            return mount
        return (
            replace(mount, agent_writes=False, user_writes=False)
            if mount.team.reads(self.scope.user)
            else None
        )
