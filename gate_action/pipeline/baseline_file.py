"""The baseline file: a header line, then one line for each case, sorted by id."""

from codecs import BOM_UTF8
from io import BytesIO
from pathlib import Path

from msgspec import DecodeError, ValidationError, json

from gate_action.evidence.files import decode_stored
from gate_action.manifest.paths import write_atomically
from gate_action.model.baseline import (
    BASELINE_FORMAT,
    Baseline,
    BaselineCase,
    BaselineCheck,
    BaselineHeader,
)
from gate_action.model.errors import InputError

MAX_BASELINE_BYTES = 100 * 2**20  # The largest file that GitHub takes or serves.

_FIX = "Restore the file from git, or record it again with `gate baseline update`."


def write_baseline(path: Path, baseline: Baseline) -> None:
    cases = map(baseline.cases.__getitem__, sorted(baseline.cases))
    data = json.Encoder().encode_lines([baseline.header, *cases])
    _check_size(data, path.name)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data)


def parse_baseline(data: bytes, name: str) -> Baseline:
    _check_size(data, name)
    lines = BytesIO(data)
    try:
        first = lines.readline().removeprefix(BOM_UTF8)
        header = decode_stored(first, BaselineHeader, Path(name), BASELINE_FORMAT)
    except InputError as error:
        if error.problem.code != "damaged":
            raise
        raise _damaged("this is not a baseline's first line", name, 1) from None
    cases = _cases(lines, header.trials, name)
    if len(cases) != header.cases:
        raise _damaged(f"this says {header.cases} cases, and the file has {len(cases)}", name, 1)
    return Baseline(header, cases)


def _cases(lines: BytesIO, trials: int, name: str) -> dict[str, BaselineCase]:
    decode = json.Decoder(BaselineCase).decode
    cases: dict[str, BaselineCase] = {}
    # Most cases have the same checks with the same outcomes; holding those once halves memory.
    shared: dict[tuple[BaselineCheck, ...], tuple[BaselineCheck, ...]] = {}
    for number, line in enumerate(lines, 2):
        try:
            case = decode(line)
            checks = shared.get(case.checks)
            if checks is None:
                if any(not 1 <= trial <= trials for c in case.checks for trial in c.failed):
                    raise ValidationError(f"the baseline has only {trials} trials")
                checks = shared[case.checks] = case.checks
        except (DecodeError, UnicodeDecodeError, RecursionError) as error:
            if line.isspace():
                continue
            raise _damaged(f"this is not a baseline's case ({error})", name, number) from None
        case.checks = checks
        if case.input == case.id:  # As for every row without an id of its own.
            case.input = case.id
        cases[case.id] = case
    return cases


def _check_size(data: bytes, name: str) -> None:
    if len(data) > MAX_BASELINE_BYTES:
        raise InputError(
            f"a baseline file may hold at most {MAX_BASELINE_BYTES >> 20} MiB.",
            fix="Split the suite, or compare with a run through `baseline.run_id` or `branch`.",
            file=name,
        )


def _damaged(cause: str, name: str, line: int) -> InputError:
    return InputError(f"{cause}.", fix=_FIX, file=name, line=line, code="baseline_damaged")
