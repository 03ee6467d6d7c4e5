"""`python -m corebound`."""

import sys

from corebound.harness.cli import main

if __name__ == "__main__":
    sys.exit(main())
