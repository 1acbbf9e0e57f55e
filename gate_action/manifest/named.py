"""What a manifest names on disk. A change to any of it makes the gate run."""

import os
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from gate_action.manifest.models import Manifest
from gate_action.model.case import EvaluatorSpec


def named_paths(manifest: Manifest, specs: Iterable[EvaluatorSpec], folder: Path) -> Iterator[Path]:
    agent, suite = manifest.agent, manifest.suite
    written = [
        *(agent.spec_file, agent.requirements, *agent.traces),
        *(suite.dataset, suite.controlbook, *suite.regression_suites, *suite.scenarios),
        manifest.gate.policy_file,
    ]
    targets = [agent.entrypoint, *agent.tools.values()]
    if agent.entrypoint:  # Named even when it is gone: deleting it must make the gate run.
        written.append(_module_files(agent.entrypoint.rpartition(":")[0])[0])
    words = [*_words(agent.command), *_words(agent.start)]
    for spec in specs:
        targets.append(spec.name)
        words += [value for value in spec.args.values() if isinstance(value, str)]
    for target in filter(None, [*targets, *words]):
        if module := target.rpartition(":")[0]:
            written += [name for name in _module_files(module) if _exists(folder / name)]
    for before, word in zip(["", *words], words, strict=False):
        names = _module_files(word) if before == "-m" else [word]
        written += [name for name in names if name.strip("./") and _exists(folder / name)]
    return (folder / name.replace("\\", "/") for name in written if name)


def _words(command: str | None) -> list[str]:
    try:
        return shlex.split(command or "")
    except ValueError:  # An open quote, which starting the agent will report.
        return []


def _module_files(module: str) -> list[str]:
    if module.endswith(".py"):
        return [module]
    stem = module.replace(".", "/")
    return [f"{stem}.py", stem, f"src/{stem}.py", f"src/{stem}"]


def _exists(path: Path) -> bool:
    """Unlike `Path.exists`, not an error for text that is too long to be a file's name."""
    return os.access(str(path).replace("\0", ""), os.F_OK)
