"""A type for each kind of result, with saving, loading and comparing."""
