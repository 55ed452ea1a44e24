"""Text tables, workbooks, Parquet and NumPy files."""
