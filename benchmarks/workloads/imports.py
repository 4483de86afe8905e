"""Import the library, and say when that was done. The runner knows when the process began."""

import json
import time

import torch

report = {"case": "", "library": torch.__package__, "losses": [], "first_step_at": time.time()}
print(json.dumps(report))
