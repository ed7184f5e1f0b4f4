"""The virtual filesystem. `mounts.build_backend` is the way in."""
