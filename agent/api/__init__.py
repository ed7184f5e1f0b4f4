"""The HTTP routes that Deepshelf adds to the platform's own."""
