"""The audit of a number."""
