"""What a run lends its evaluators. The costly parts start when the first evaluator asks."""

import threading
from pathlib import Path

from gate_action.manifest.models import JudgeSettings
from gate_action.model.attempt import Usage
from gate_action.model.errors import InputError
lazy from gate_action.evaluators.judge import Judge
lazy from gate_action.evaluators.workers import Workers

MAX_REPEAT = 100


class Setting:
    def __init__(
        self,
        folder: Path,
        judge: JudgeSettings | None,
        repeat: int,
        min_pass: int | None,
        cache_dir: Path | None,
    ) -> None:
        """Without `min_pass`, a majority of the judge's `repeat` verdicts must pass."""
        min_pass = repeat // 2 + 1 if min_pass is None else min_pass
        if not 1 <= min_pass <= repeat <= MAX_REPEAT:
            raise InputError(
                f"`--min-pass {min_pass}` with `--repeat {repeat}` cannot be used.",
                fix=f"Keep to 1 ≤ min-pass ≤ repeat ≤ {MAX_REPEAT}.",
            )
        self.folder, self.repeat = folder, repeat
        self.slow = False  # Some evaluator waits for a model or a process.
        self._judge_options = (judge, repeat, min_pass, cache_dir)
        self._judge: Judge | None = None
        self._workers: Workers | None = None
        self._lock = threading.Lock()

    def judge(self) -> Judge:
        with self._lock:
            self._judge, self.slow = self._judge or Judge(*self._judge_options), True
            return self._judge

    def workers(self) -> Workers:
        with self._lock:
            self._workers, self.slow = self._workers or Workers(self.folder), True
            return self._workers

    @property
    def usage(self) -> Usage:
        return self._judge.usage if self._judge else Usage()

    def close(self) -> None:
        for opened in (self._judge, self._workers):
            if opened:
                opened.close()
