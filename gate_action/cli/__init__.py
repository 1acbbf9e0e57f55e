"""The `gate` command. A command's module is imported only when that command is used."""

import gc
import sys
from importlib import import_module

import click

from gate_action import __version__
from gate_action.model.errors import Exit, InputError, RunStopped, as_problem
lazy from gate_action.cli.common import show_problem

# Each command's module, in the order that `gate --help` lists them.
COMMANDS = {
    "init": "init",
    "validate": "validate",
    "should-run": "should_run",
    "run": "run",
    "replay": "run",
    "simulate": "run",
    "resume": "resume",
    "baseline": "baseline",
    "cases": "cases",
    "traces": "traces",
    "runs": "runs",
    "report": "report",
    "merge": "merge",
    "keygen": "keygen",
    "verify": "verify",
    "serve": "serve",
    "agents": "agents",
    "tokens": "tokens",
    "workspaces": "workspaces",
    "schema": "schema",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"{__name__}.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="gate %(version)s")
def gate() -> None:
    """Decide whether a build of an AI agent may ship. Start with `gate init`."""


def main() -> None:
    """A command returns its exit code, or nothing for 0, or raises."""
    # Start-up makes many objects that all stay, so looking for garbage among them is wasted.
    gc.set_threshold(100_000)
    try:
        code = gate.main(sys.argv[1:] or ["--help"], prog_name="gate", standalone_mode=False)
    except Exception as error:
        problem = as_problem(_in_our_terms(error))
        show_problem(problem, as_json="--json" in sys.argv)
        code = problem.exit_code
    gc.freeze()  # Likewise at exit.
    sys.exit(int(code or Exit.PASSED))


def _in_our_terms(error: Exception) -> Exception:
    """click exits 2 on a usage error, which here would mean "blocked by a warning"."""
    if isinstance(error, click.NoSuchCommand) and error.ctx and not error.ctx.parent:
        error = click.NoSuchCommand(error.command_name, possibilities=COMMANDS)
    if isinstance(error, click.ClickException):
        context = getattr(error, "ctx", None)
        usage = f"{context.command_path if context else 'gate'} --help"
        return InputError(error.format_message(), fix=f"See `{usage}`.", code="usage")
    if isinstance(error, click.Abort):
        return RunStopped("cancelled.", code="cancelled")
    return error
