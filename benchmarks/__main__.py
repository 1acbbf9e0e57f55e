"""Runs every benchmark: each module of this package that has a `main`."""

import pkgutil
from importlib import import_module

import benchmarks

for found in pkgutil.iter_modules(benchmarks.__path__):
    if not found.ispkg and found.name != "__main__":
        module = import_module(f"benchmarks.{found.name}")
        if hasattr(module, "main"):
            module.main()
