"""The kinds of storage that a mount can have."""
