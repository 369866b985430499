"""Run every benchmark, one after another. Keep the machine otherwise idle.

Usage: python benchmarks/run.py
"""

import subprocess
import sys
from pathlib import Path

for name in "fits", "interfaces", "stream", "density", "large", "shapes", "models":
    print(f"\n== {name} ==", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
