PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

.PHONY: test test-actions validate-otel-contract test-agents lint demo bench clean

test: lint
	$(BIN)/pytest -q -n auto

test-agents: $(VENV)/.dev build/agents/.installed
	$(BIN)/pytest -q -n auto -m agents tests/agents

test-actions: $(VENV)/.dev build/actions/.installed
	$(BIN)/pytest -q -m actions tests/workflow

validate-otel-contract: $(VENV)/.dev
	$(BIN)/pytest -q -n auto tests/workflow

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

AGENTS ?= @anthropic-ai/claude-code @openai/codex @google/gemini-cli @github/copilot opencode-ai

build/agents/.installed:
	npm install --prefix build/agents --no-package-lock --no-audit --no-fund $(AGENTS)
	touch $@

build/actions/.installed:
	micromamba create --quiet --yes --prefix $(abspath build/actions) --channel conda-forge actionlint act
	touch $@

clean:
	rm -rf $(VENV) build dist
