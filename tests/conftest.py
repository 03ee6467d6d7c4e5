import os

from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

# hypothesis draws from the constants in whichever local modules are loaded, which depends on the order of the tests.
providers.is_local_module_file = lambda _: False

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
