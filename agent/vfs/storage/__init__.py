"""One owner's stored files and their history, over any store. docs/stored-data.md has the format."""
