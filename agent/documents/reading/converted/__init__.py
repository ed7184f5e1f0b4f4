"""Formats that anydoc parses. It drops what raised, hidden and symbol text mean, so each module adds that."""
