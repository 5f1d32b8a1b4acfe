"""Times radstudy beside its peers: `python benchmarks/run.py [TOPIC ...]`.

Each `bench_TOPIC.py` runs in its own process, on one thread. Run nothing else meanwhile.
"""

import os
import subprocess
import sys
from pathlib import Path

from harness import ONE_THREAD

if __name__ == "__main__":
    scripts = {
        path.stem.removeprefix("bench_"): path for path in Path(__file__).parent.glob("bench_*.py")
    }
    if unknown := set(sys.argv[1:]) - set(scripts):
        sys.exit(
            f"There is no topic {', '.join(unknown)}. Choose from {', '.join(sorted(scripts))}."
        )
    print(
        "| Job | Peer | Peer's time | radstudy | Ratio | Target |\n" + "|---" * 6 + "|", flush=True
    )
    for topic in sys.argv[1:] or sorted(scripts):
        subprocess.run([sys.executable, scripts[topic]], env=os.environ | ONE_THREAD, check=True)
