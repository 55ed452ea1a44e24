"""The HTML page that each run leaves beside its results."""
