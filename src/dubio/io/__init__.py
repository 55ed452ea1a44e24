"""Tables, instrument files, result files and model files."""
