PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

.PHONY: test test-actions test-collector test-mlflow validate-otel-contract test-agents test-ui vendor lint demo bench clean

test: lint
	$(BIN)/pytest -q -n auto

test-agents: $(VENV)/.dev build/agents/.installed build/actions/.installed
	$(BIN)/pytest -q -n auto -m agents tests/agents

test-actions: $(VENV)/.dev build/actions/.installed
	$(BIN)/pytest -q -m actions tests/workflow

test-collector: $(VENV)/.dev build/collector/otelcol
	$(BIN)/pytest -q -m collector tests/collector

MLFLOW ?= build/mlflow/bin/mlflow

test-mlflow: $(VENV)/.dev $(MLFLOW)
	MLFLOW=$(abspath $(MLFLOW)) $(BIN)/pytest -q -m mlflow tests/export

validate-otel-contract: $(VENV)/.dev
	$(BIN)/pytest -q -n auto tests/workflow

test-ui: $(VENV)/.dev $(VENV)/.ui-test build/axe/.installed
	$(BIN)/pytest -q -m ui tests/web

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: $(VENV)/.demo
	@$(BIN)/python -m demo

bench: $(VENV)/.dev $(MLFLOW)
	$(BIN)/python -m bench --mlflow $(MLFLOW) $(ONLY)

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.dev $(VENV)/.demo $(VENV)/.ui-test: $(VENV)/.%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

build/mlflow/bin/mlflow:
	$(PYTHON) -m venv build/mlflow
	build/mlflow/bin/pip install --quiet mlflow

AGENTS ?= @anthropic-ai/claude-code @openai/codex @google/gemini-cli @github/copilot opencode-ai

build/agents/.installed:
	npm install --prefix build/agents --no-package-lock --no-audit --no-fund $(AGENTS)
	touch $@

build/actions/.installed:
	micromamba create --quiet --yes --prefix $(abspath build/actions) --channel conda-forge actionlint act
	touch $@

build/axe/.installed:
	npm install --prefix build/axe --no-package-lock --no-audit --no-fund axe-core@4
	touch $@

# The page's libraries are kept as released, so that building the wheel needs no Node.js.
VENDOR := src/gitplus/web/static/vendor
FROM := build/vendor/node_modules
LIBRARIES := preact@10.29.8 htm@3.1.1 uplot@1.6.32 \
	@fontsource-variable/inter@6.0.1 @fontsource-variable/jetbrains-mono@5.3.1

vendor:
	npm install --prefix build/vendor --no-package-lock --no-audit --no-fund --ignore-scripts $(LIBRARIES)
	rm -rf $(VENDOR)
	mkdir -p $(addprefix $(VENDOR)/,preact htm uplot inter jetbrains-mono)
	cp $(addprefix $(FROM)/preact/,LICENSE dist/preact.module.js hooks/dist/hooks.module.js) $(VENDOR)/preact
	cp $(addprefix $(FROM)/htm/,LICENSE dist/htm.module.js) $(VENDOR)/htm
	cp $(addprefix $(FROM)/uplot/,LICENSE dist/uPlot.esm.js dist/uPlot.min.css) $(VENDOR)/uplot
	for font in inter jetbrains-mono; do \
		cp $(FROM)/@fontsource-variable/$$font/LICENSE \
			$(FROM)/@fontsource-variable/$$font/files/$$font-latin-wght-normal.woff2 $(VENDOR)/$$font || exit; \
	done

build/collector/otelcol: tests/collector/otelcol/go.mod tests/collector/otelcol/main.go
	mkdir -p $(@D)
	cp $^ $(@D)
	cd $(@D) && CGO_ENABLED=0 go build -mod=mod -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' -o otelcol .

clean:
	rm -rf $(VENV) build dist
