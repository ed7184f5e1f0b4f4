"""What clients may write to a thread, and how a thread outlives bad input and stopped runs."""
