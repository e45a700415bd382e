"""`python -m benchmarks [NAME ...]` runs the named benchmarks, or all but those that take very long."""

import pkgutil
import sys
from importlib import import_module

import benchmarks

_OPT_IN = ("crawl_million", "search_quality")

names = sys.argv[1:] or [
    module.name for module in pkgutil.iter_modules(benchmarks.__path__) if module.name not in (*_OPT_IN, "__main__")
]
for name in names:
    if run := getattr(import_module(f"benchmarks.{name}"), "run", None):
        run()
