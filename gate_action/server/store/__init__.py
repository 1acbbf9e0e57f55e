"""The database: its tables, and one module of queries for each thing that it keeps."""
