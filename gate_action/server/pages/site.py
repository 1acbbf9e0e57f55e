"""Adds the pages to the server."""

from fastapi import FastAPI

from gate_action.reports.html.engine import compile_templates
from gate_action.server.pages import assets, case, run, run_list, sign_in, starting
from gate_action.server.pages.local import LocalRuns


def add_pages(app: FastAPI, local: LocalRuns | None) -> None:
    compile_templates()
    app.state.local = local
    for module in (assets, sign_in, run_list, run, case, starting):
        app.include_router(module.router, include_in_schema=False)
