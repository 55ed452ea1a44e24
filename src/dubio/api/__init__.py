"""Read, fit, write: one function per command."""
