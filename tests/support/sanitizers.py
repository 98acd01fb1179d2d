"""What tests must know about tools/test-sanitizers.sh."""

import os

# ASan keeps freed blocks for a while, and maps memory of its own.
HAS_THE_SYSTEMS_HEAP = "libclang_rt.asan" not in os.environ.get("LD_PRELOAD", "")
