"""What is attached to a table: re-checks, votes, probabilities and labels, as files or frames."""
