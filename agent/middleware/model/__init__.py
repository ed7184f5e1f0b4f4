"""What happens around each model call."""
