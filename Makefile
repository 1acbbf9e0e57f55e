PYTHON ?= python3
BIN := .venv/bin
LOCK := uv pip compile --quiet --universal --python-version 3.15 --generate-hashes --no-header \
	--no-annotate pyproject.toml

.PHONY: demo test lint tools bench lock

demo: .venv/installed
	$(BIN)/gate run --manifest examples/fund-advisor/gate.yaml

test: lint tools
	PATH="$(CURDIR)/.tools/bin:$$PATH" $(BIN)/pytest -n auto --dist loadfile

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

tools:
	.ci/install-tools

bench: .venv/installed
	$(BIN)/python -m benchmarks

# Needs uv. The image's locks hold the same versions as the one that the tests run on.
lock:
	$(LOCK) --extra server --group dev -o requirements/dev.txt
	$(LOCK) --extra server -c requirements/dev.txt -o requirements/server.txt
	$(LOCK) -c requirements/dev.txt -o requirements/action.txt

.venv/installed: requirements/dev.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --require-hashes --no-deps -r requirements/dev.txt
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@
