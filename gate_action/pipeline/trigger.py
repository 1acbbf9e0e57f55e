"""Whether a change calls for the gate. In doubt, it does."""

from collections.abc import Iterable, Iterator, Sequence
from os.path import realpath
from pathlib import Path
from posixpath import normpath

from msgspec import Struct

from gate_action.manifest.project import Project
from gate_action.model.errors import ServiceError
from gate_action.process import git
lazy from gate_action.pipeline.globs import Globs

NO_TRIGGER = "the manifest has no trigger"
CANNOT_TELL = "cannot tell which files changed"
PATHS_MATCHED = "changed files matched trigger.paths"
LABELS_MATCHED = "labels matched trigger.labels"
NOTHING_GIVEN = "no changed files or labels were provided"
NOTHING_MATCHED = "no changed files or labels matched manifest triggers"


class MatchedPath(Struct, frozen=True):
    pattern: str
    file: str


class TriggerDecision(Struct, frozen=True):
    path: str
    should_run: bool
    reason: str
    changed_files: list[str]
    labels: list[str]
    checked_path_globs: list[str]
    checked_labels: list[str]
    matched_paths: list[MatchedPath]
    matched_labels: list[str]


def has_trigger(project: Project) -> bool:
    trigger = project.manifest.trigger
    return bool(trigger and (trigger.paths or trigger.labels))


def decide_trigger(
    project: Project, changed: Iterable[str] | None, labels: Iterable[str]
) -> TriggerDecision:
    """`changed` holds paths from the repository's root, or is None when nobody can tell."""
    trigger = project.manifest.trigger
    globs, wanted = (list(trigger.paths), list(trigger.labels)) if trigger else ([], [])
    files = list(dict.fromkeys(map(normpath, changed or ())))
    labels = list(dict.fromkeys(labels))
    paths = list(_matched_paths(project, files))
    folded = {label.casefold() for label in wanted}  # As GitHub compares labels.
    matched = [label for label in labels if label.casefold() in folded]
    if not has_trigger(project):
        reason = NO_TRIGGER
    elif paths or matched:
        found = ((PATHS_MATCHED, paths), (LABELS_MATCHED, matched))
        reason = " and ".join(text for text, matches in found if matches)
    elif changed is None:
        reason = CANNOT_TELL
    else:
        reason = NOTHING_MATCHED if files or labels else NOTHING_GIVEN
    runs = reason not in (NOTHING_MATCHED, NOTHING_GIVEN)
    return TriggerDecision(
        project.shown, runs, reason, files, labels, globs, wanted, paths, matched
    )


def triggering(project: Project, files: list[str]) -> set[str]:
    """Those of the files whose change makes the gate run."""
    if not has_trigger(project):
        return set(files)
    return {matched.file for matched in _matched_paths(project, files)}


def trigger_globs(project: Project, globs: Sequence[str]) -> Globs:
    try:
        return Globs(globs)
    except ValueError as error:
        cause, fix = f"{error}.", "Write globs such as `prompts/**` and `!prompts/**/*.md`."
        raise project.error(("trigger", "paths"), cause, fix) from None


def _matched_paths(project: Project, files: list[str]) -> Iterator[MatchedPath]:
    """No exclusion hides a file that the manifest names, nor the file that such a link leads to."""
    trigger = project.manifest.trigger
    if not trigger or not has_trigger(project):
        return
    names = project.named_files()
    names += [project.relative(realpath(project.root / name)) for name in names]
    globs = trigger_globs(project, trigger.paths)
    named_globs = trigger_globs(project, [f"./{name}" for name in names if set(name) & set("*?[")])
    for file in files:
        named = (name for name in names if name == "." or f"{file}/".startswith(f"{name}/"))
        if pattern := globs.match(file) or next(named, None) or named_globs.match(file):
            yield MatchedPath(pattern.removeprefix("./"), file)


def files_from_git(root: Path, base: str, head: str, *, pushed: bool) -> list[str]:
    """A push is measured from where the branch stood, so that what a force push dropped counts."""
    revisions = [base, head] if pushed else [f"{base}...{head}"]
    options = ("-z", "--no-renames", "--name-only", "--end-of-options")
    listed = git("diff", *options, *revisions, "--", cwd=root)
    if listed is None:
        raise ServiceError(
            f"git cannot compare {base} with {head}.",
            fix="Fetch both; with actions/checkout, set `fetch-depth: 0`.",
        )
    return [name.decode(errors="replace") for name in listed.split(b"\0") if name]
