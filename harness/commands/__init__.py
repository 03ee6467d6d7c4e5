"""Subcommands. Each has `add_arguments(parser)` and `run(arguments) -> int`, and imports what is slow inside `run`."""
