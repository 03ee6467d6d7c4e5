"""The checked entrances: they validate input, pick a method and verify what it returns."""
