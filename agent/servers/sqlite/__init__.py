"""The store and the checkpointer of `deepshelf serve`, and the disk that they are on."""
