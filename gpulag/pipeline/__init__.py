"""The steps of every run: options, limits, back end, workers, progress and the record."""
