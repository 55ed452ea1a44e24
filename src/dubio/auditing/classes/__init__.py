"""The audit of class labels."""
