PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test benchmark

install: .venv/installed

demo: install
	$(BIN)/logitlab demo

test: .venv/installed-for-tests
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/pytest --numprocesses auto --dist worksteal

benchmark: install
	$(BIN)/python -m benchmarks.versus_stock

$(BIN)/pip:
	$(PYTHON) -m venv --clear .venv

# pip compiles the libraries, but not a package that it installs in place.
.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/installed-for-tests: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[test]"
	touch $@
