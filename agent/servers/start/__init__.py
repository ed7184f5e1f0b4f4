"""How `deepshelf serve` starts a server: on one machine, or as a process of a cluster."""
