"""The command line, sweeps, records, tracking and reports."""
