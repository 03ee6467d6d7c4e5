"""From Hydra's configuration to records: an experiment has curves, a curve has steps, and a step has one record."""
