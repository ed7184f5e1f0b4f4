"""What happens around each model call and tool call."""
