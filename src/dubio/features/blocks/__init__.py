"""The encoder of each kind of column, one to a module."""
