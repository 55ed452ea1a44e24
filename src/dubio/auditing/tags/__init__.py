"""The audit of sets of tags."""
