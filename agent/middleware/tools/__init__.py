"""What happens around each tool call."""
