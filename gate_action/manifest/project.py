"""A manifest with its ControlBook and policy, and the repository that its paths live in."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from gate_action.manifest.checks import ControlBook, require_distinct
from gate_action.manifest.models import Manifest
from gate_action.manifest.paths import YAML_SUFFIXES, find_root, read_bytes, shown_path, walk_files
from gate_action.manifest.yaml_file import MAX_YAML_BYTES, Keys, YamlFile
from gate_action.model.case import Case, EvaluatorSpec
from gate_action.model.digest import bytes_digest
from gate_action.model.errors import InputError
from gate_action.model.policy import Control, Policy, exact
from gate_action.privacy import environment_masker
lazy from gate_action.manifest.named import named_paths
lazy from gate_action.manifest.policy_file import PolicyFile

Reader = Callable[[Path], bytes | None]


class Project:
    def __init__(
        self, path: Path, root: Path, data: bytes, read: Reader, dataset_path: str | None = None
    ) -> None:
        self.path, self.folder, self.root = path, path.parent, root
        self.shown = shown_path(path)
        self.source = YamlFile(data, self.shown)
        self.manifest = self.source.read_as(Manifest)
        self.digest = bytes_digest(data)
        self._masker = environment_masker()
        self.agent_version = self.manifest.agent.agent_version  # Else the rows', once read.
        self._read, self._digests = read, [self.digest]
        self._dataset_path = dataset_path
        self.cases: Sequence[Case] | None = None  # On a server, in place of the suite's files.
        self.dataset = self._dataset()
        control_specs, controls = self._controls()
        self.evaluators = (*self._suite_specs(), *control_specs)
        require_distinct(self.evaluators)
        self.policy = self._policy(controls)
        self.configuration_digest = bytes_digest(" ".join(self._digests).encode())

    @property
    def agent_version(self) -> str:
        return self._agent_version

    @agent_version.setter
    def agent_version(self, written: str) -> None:
        self._agent_version = self._masker.mask_name(written)

    @property
    def baseline_file(self) -> str:
        """`baseline.file`, else a name after the manifest's: `gate-baseline.jsonl`."""
        return self.manifest.baseline.file or f"{self.path.stem}-baseline.jsonl"

    def error(self, keys: Sequence[str | int], cause: str, fix: str) -> InputError:
        return self.source.error(keys, cause, fix)

    def resolve(self, relative: str | Path, keys: Keys = (), file: YamlFile | None = None) -> Path:
        """A path from the manifest's folder, written at `keys` in it or in `file`."""
        written = str(relative).replace("\\", "/")
        if "\0" not in written:
            path = Path(os.path.realpath(self.folder / written))
            if path.is_relative_to(self.root):
                return path
        file = file or self.source
        raise InputError(
            f"`{relative}` leads outside the repository.",
            fix="Keep the file in the repository, and name it by a relative path.",
            file=file.name,
            line=file.line(keys) if keys else 0,
        )

    def relative(self, path: str | Path) -> str:
        """From the repository's root, with forward slashes; absolute if it lies outside."""
        full = Path(os.path.normpath(Path.cwd() / path))
        return (full.relative_to(self.root) if full.is_relative_to(self.root) else full).as_posix()

    def named_files(self) -> list[str]:
        """The files, folders and globs that the manifest names, from the repository's root."""
        paths = [self.path, *named_paths(self.manifest, self.evaluators, self.folder)]
        baseline = self.manifest.baseline
        if not (baseline.run_id or baseline.branch):
            paths.append(self.folder / self.baseline_file)
        if self._dataset_path:
            paths.append(Path(self._dataset_path))
        return list(dict.fromkeys(map(self.relative, paths)))

    def at(self, read: Callable[[str], bytes | None], name: str = "") -> Project | None:
        """This project in another commit, whose files `read` gives; None if it has no manifest.

        `name` is the manifest's path there, if it was another.
        """
        path = self.root / name if name else self.path
        data = read(self.relative(path))
        if data is None:
            return None
        return Project(
            path, self.root, data, lambda file: read(self.relative(file)), self._dataset_path
        )

    def missing(self, keys: Keys, written: str) -> InputError:
        cause = f"there is no file `{written}`."
        return self.error(keys, cause, "Give its path from the manifest's folder.")

    def _dataset(self) -> Path | None:
        suite = self.manifest.suite
        if suite.sample_input is not None and (suite.dataset or self._dataset_path):
            cause = "`suite.sample_input` cannot stand beside a dataset."
            fix = "Remove `sample_input`, or make it a row of the dataset."
            raise self.error(("suite", "sample_input"), cause, fix)
        if self._dataset_path:
            # The caller may name any file, but a link in the repository must not lead out of it.
            given = Path(os.path.normpath(Path.cwd() / self._dataset_path))
            return self.resolve(given) if given.is_relative_to(self.root) else given
        return self.resolve(suite.dataset, ("suite", "dataset")) if suite.dataset else None

    def _load(self, keys: Keys, written: str) -> YamlFile:
        path = self.resolve(written, keys)
        data = self._read(path)
        if data is None:
            raise self.missing(keys, written)
        self._digests.append(bytes_digest(data))
        return YamlFile(data, shown_path(path))

    def _suite_specs(self) -> list[EvaluatorSpec]:
        return [
            entry.spec(self.shown, self.source.line(("suite", "evaluators", index)))
            for index, entry in enumerate(self.manifest.suite.evaluators)
        ]

    def _controls(self) -> tuple[list[EvaluatorSpec], tuple[Control, ...]]:
        if not (written := self.manifest.suite.controlbook):
            return [], ()
        file = self._load(("suite", "controlbook"), written)
        entries = file.read_as(ControlBook).controls
        specs = [
            entry.spec(file.name, file.line(("controls", index)))
            for index, entry in enumerate(entries)
        ]
        mask = self._masker.mask
        return specs, tuple(
            Control(entry.id, mask(entry.ref), exact(entry.min_pass_rate), bool(entry.critical))
            for entry in entries
        )

    def _policy(self, controls: tuple[Control, ...]) -> Policy:
        gate = self.manifest.gate
        from_file: dict[str, Any] = {}
        if gate.policy_file:
            file = self._load(("gate", "policy_file"), gate.policy_file)
            from_file = file.read_as(PolicyFile).policy_fields(self._masker)
        return Policy(
            fail_on=gate.fail_on,
            min_pass_rate=None if gate.min_pass_rate is None else exact(gate.min_pass_rate),
            max_new_failures=gate.max_new_failures,
            max_tokens=gate.max_tokens,
            max_cost=gate.max_cost,
            max_baseline_age_days=self.manifest.baseline.max_age_days,
            controls=controls,
            **from_file,
        )


def read_yaml_bytes(path: Path) -> bytes | None:
    return read_bytes(path, MAX_YAML_BYTES)


def load_project(
    path: str | Path, *, dataset_path: str | None = None, root: Path | None = None
) -> Project:
    """`path` and `dataset_path` are from the working directory."""
    given = Path(path)
    if given.is_dir():
        given /= "gate.yaml"
    data = read_yaml_bytes(given)
    if data is None:
        raise InputError(
            "there is no manifest here.",
            fix="Write one with `gate init`, or name yours with `--manifest`.",
            file=given,
            code="no_manifest",
        )
    full = given.parent.resolve() / given.name
    top = root.resolve() if root else find_root(full.parent)
    return Project(full, top, data, read_yaml_bytes, dataset_path)


def find_manifests(root: Path) -> list[Path]:
    """Every `gate.yaml` under `root`, and every other YAML file with a manifest's keys."""
    files = (path for path in walk_files(root) if path.suffix in YAML_SUFFIXES and path.is_file())
    return sorted(filter(_is_manifest, files))


def _is_manifest(path: Path) -> bool:
    """Goes by looks, so that a manifest with a mistake is reported and not passed over."""
    if path.stem == "gate" and path.parent.name != "workflows":
        return True
    data = (read_yaml_bytes(path) or b"").removeprefix(BOM_UTF8)
    return all(re.search(key, data) for key in (b"(?m)^agent:", b"agent_id:", b"(?m)^suite:"))
