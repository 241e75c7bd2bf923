"""Print the benchmarks as Markdown: `python benchmarks/run.py DATA [NAME ...]`."""

from __future__ import annotations

import argparse
import importlib
import sys
from pathlib import Path

NAMES = [
    "accuracy",
    "general",
    "classes",
    "fields",
    "scales",
    "towns",
    "generalization",
    "attributes",
    "review",
    "storage",
    "corrections",
    "matching",
    "whole_runs",
    "speed",
    "parts",
    "scale",
    "shapes",
    "paper",
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the benchmark pairs")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(NAMES)}; all by default")
    options = parser.parse_args()
    sys.path.pop(0)  # this folder's module names are not meant for the top level
    for name in options.names or NAMES:
        tables = importlib.import_module(f"road_selector.benchmarks.{name}").run(options.data.resolve())
        print(f"## {name}\n\n{tables}", flush=True)
