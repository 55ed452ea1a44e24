"""dubio beside its peers, on the same data in the same run. docs/benchmarks.md has the results."""
