PYTHON ?= python3
BIN := .venv/bin

DEMO := bikers ~ day_type + weather + s(hour, by=day_type, bs='cc', k=20, period=24) \
	+ s(day, k=20) + te(temp, humidity)

.PHONY: demo test lint benchmark

demo: .venv/.installed
	@mkdir -p build
	$(BIN)/batten fit examples/bikeshare.csv "$(DEMO)" --family negbin --report build/bikeshare.html

test: .venv/.installed-test
	$(BIN)/pytest -q

lint: .venv/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/.installed-test
	$(BIN)/python benchmarks/run.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/.installed-test: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[test]"
	@touch $@ .venv/.installed
