"""What differs between `langgraph dev`, `deepshelf serve`, a cloud deployment and Aegra.

The modules here tell which server this is. `start/` starts one, and `local/` reaches into the local one.
Importing this needs no server: each one is imported only where the code already runs inside it.
"""

from agent.servers.env_file import load_env_file
from agent.servers.platform import is_deployment, is_local, lock_url, platform_store
from agent.servers.users import NoUserError, current_user, run_user

__all__ = [
    "NoUserError",
    "current_user",
    "is_deployment",
    "is_local",
    "load_env_file",
    "lock_url",
    "platform_store",
    "run_user",
]
