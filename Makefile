PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

.PHONY: test lint demo bench clean

test: lint
	$(BIN)/pytest -q -n auto

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: $(VENV)/.demo
	@$(BIN)/python -m demo

bench: $(VENV)/.dev build/mlflow/.installed
	$(BIN)/python -m bench --mlflow build/mlflow/bin/mlflow $(ONLY)

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.dev $(VENV)/.demo: $(VENV)/.%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

build/mlflow/.installed:
	$(PYTHON) -m venv build/mlflow
	build/mlflow/bin/pip install --quiet mlflow
	touch $@

clean:
	rm -rf $(VENV) build dist
