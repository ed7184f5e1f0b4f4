"""A reader for each format. All but plain text run in a child process."""
