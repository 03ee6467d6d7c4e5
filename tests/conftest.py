import os

from hypothesis import HealthCheck, settings

# EXAMPLES=5000 runs the property tests for longer, on fresh random inputs.
settings.register_profile(
    "corebound",
    max_examples=int(os.environ.get("EXAMPLES", 60)),
    derandomize="EXAMPLES" not in os.environ,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("corebound")
