"""What an administrator does from the command line, straight on the database."""

from gate_action.server.origin import Caller
from gate_action.server.store import admission, tokens, workspaces
from gate_action.server.store.database import not_in_database, open_database


def create_token(name: str, workspace: str) -> tuple[str, str]:
    """The token, and its id."""
    with open_database().writing() as connection:
        if workspace not in workspaces.names(connection):
            raise not_in_database(
                f"there is no workspace `{workspace}`.",
                fix=f"Add it with `gate workspaces create {workspace}`.",
            )
        token = tokens.issue(connection, Caller(workspace), name)
    return token, tokens.token_id(token)


def list_tokens() -> list[tokens.ApiToken]:
    with open_database().reading() as connection:
        return tokens.api_tokens(connection)


def revoke_token(which: str) -> str:
    """Returns its id. `which` may be the token itself, so no message repeats it."""
    with open_database().writing() as connection:
        found = [
            token.id
            for token in tokens.api_tokens(connection)
            if which and (token.id in (which, tokens.token_id(which)) or token.name == which)
        ]
        if len(found) != 1:
            raise not_in_database(
                "several tokens have that name." if found else "there is no such token.",
                fix="Pass an id that `gate tokens list` shows.",
            )
        tokens.revoke(connection, found[0])
    return found[0]


def unpin_owner(owner: str) -> None:
    with open_database().writing() as connection:
        if not admission.unpin(connection, owner):
            raise not_in_database(
                f"no id is pinned for `{owner}`.", "Write it as the refusal does."
            )


def create_workspace(name: str) -> bool:
    with open_database().writing() as connection:
        return workspaces.create(connection, name)


def list_workspaces() -> list[str]:
    with open_database().reading() as connection:
        return workspaces.names(connection)
