"""Where a front door wants a gate's ending delivered."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from gate_action.model.ci import CiContext


@dataclass(frozen=True, kw_only=True)
class Targets:
    artifact_dir: str | Path | None = None
    result_file: str | Path | None = None
    summary_file: str | Path | None = None
    junit_file: str | Path | None = None
    step_summary: bool = True  # Where GITHUB_STEP_SUMMARY is set.
    pr_comment: bool = True
    commit_status: bool = True
    github_token: str | None = field(default=None, repr=False)  # By default, GITHUB_TOKEN.
    key: str | None = None
    upload: bool = True  # Where a server is set.
    promote: bool = False
    workspace: str | None = None

    def token_for(self, ci: CiContext) -> str:
        """Empty where there is nothing to post to."""
        if ci.provider != "github_actions" or not (ci.repository and ci.commit):
            return ""
        return (self.github_token or os.environ.get("GITHUB_TOKEN", "")).strip()
