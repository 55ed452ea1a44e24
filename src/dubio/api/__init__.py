"""`audit`, `fit` and `classify`: from the user's files or frames to a `Result`."""
