"""The tools that deepagents does not bring, and a `read_file` that knows documents."""
