"""Runs the benchmarks beside their peers and prints a table for each topic.

python benchmarks/run.py [TOPIC ...]
"""

import importlib
import sys

from measuring import HERE, WORK

TOPICS = sorted(path.stem for path in (HERE / "topics").glob("*.py"))

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(TOPICS):
        sys.exit(f"there is no topic {unknown.pop()}; there are {', '.join(TOPICS)}")
    WORK.mkdir(parents=True, exist_ok=True)
    for topic in sys.argv[1:] or TOPICS:
        print(f"\n## {topic.replace('_', ' ').capitalize()}\n")
        print("| work | jvrunner | peer | speed | target |\n|---|---|---|---|---|")
        for result in importlib.import_module(f"topics.{topic}").measure():
            print(result, flush=True)
