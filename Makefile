# Each target sets up what it needs in $(VENV), from Python 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
PINS ?= --constraint requirements.lock
BIN := $(VENV)/bin

.PHONY: demo test test-slow test-oldest lint docs bench lock

demo: $(VENV)/.installed
	$(BIN)/rocfront demo

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n 2 -m 'not slow'

test-slow: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n 2 -m slow

test-oldest: $(BIN)/python
	$(BIN)/python .ci/oldest.py > $(VENV)/oldest.txt
	$(BIN)/python -m pip install --quiet --constraint $(VENV)/oldest.txt --editable '.[test]'
	$(BIN)/pytest -q -n 2

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The site opens at build/site/index.html. It is built afresh, since a page that is not read again repeats no warning.
docs: $(VENV)/.installed-docs
	rm -rf build/site build/doctrees docs/generated
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs --doctree-dir build/doctrees . build/site

bench: $(VENV)/.installed-dev
	$(BIN)/python -m pip install --quiet $(PINS) --editable '.[bench]'
	$(BIN)/python -m benchmarks $(if $(DATA),--data "$(DATA)") $(ONLY)

lock: $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.11 --extra dev --extra docs \
		--no-header --no-annotate --output-file requirements.lock pyproject.toml

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "rocfront needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV) || { rm -rf $(VENV); exit 1; }

$(VENV)/.installed: pyproject.toml requirements.lock | $(BIN)/python
	$(BIN)/python -m pip install --quiet $(PINS) --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml requirements.lock | $(BIN)/python
	$(BIN)/python -m pip install --quiet $(PINS) --editable '.[dev]'
	@touch $@ $(VENV)/.installed

$(VENV)/.installed-docs: pyproject.toml requirements.lock | $(BIN)/python
	$(BIN)/python -m pip install --quiet $(PINS) --editable '.[docs]'
	@touch $@ $(VENV)/.installed
