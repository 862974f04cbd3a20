PYTHON ?= python3
BIN := .venv/bin
CONSTRAINTS := ga4flow/repository/templates/constraints.txt
NPM_CI := npm ci --ignore-scripts --no-audit --no-fund
PYTEST := $(BIN)/pytest -n auto --dist loadfile --no-loadscope-reorder

# CDKTF and Terraform otherwise report usage and look for updates.
export CHECKPOINT_DISABLE := 1
export DISABLE_VERSION_CHECK := 1
# uv installs no bytecode, so where this is set, every process would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install install-local demo test test-fast lint mypy pytest
.PHONY: bench schema reference suffixes requirements synth

# Everything: ga4flow, CDKTF, and the tools of the tests.
install:
	@$(MAKE) --silent --jobs=3 .venv/.installed node_modules/.installed lint/node_modules/.installed

# Only what runs the pipeline on this machine. A full install that is there already stays full.
install-local:
	@$(MAKE) --silent --jobs=2 \
	  .venv/.installed$(if $(wildcard .venv/.installed),,-local) \
	  node_modules/.installed$(if $(wildcard node_modules/.bin/cdktf),,-local)

demo: install-local
	$(BIN)/ga4flow demo

# The linters and then mypy run beside pytest. All three run to their end, and any failure fails it.
test: install
	@$(MAKE) --no-print-directory --jobs=2 --keep-going pytest lint mypy

test-fast: install lint
	$(PYTEST) -m "not slow"

lint: .venv/.installed lint/node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	lint/node_modules/.bin/biome ci --error-on-warnings

mypy: .venv/.installed
	$(BIN)/mypy

pytest: .venv/.installed node_modules/.installed
	$(PYTEST)

bench: install
	$(BIN)/python -m benchmarks $(ARGS)

schema: install
	$(BIN)/python -c 'import json; from ga4flow_pipeline.config import Config; print(json.dumps(Config.model_json_schema(), indent=2))' > docs/ga4flow.schema.json

reference: install
	$(BIN)/python -m tests.models.table_reference > docs/table-reference.md

suffixes: install
	$(BIN)/python -m tests.warehouse.private_suffixes > dataform/includes/core/private_suffixes.js

requirements: install
	$(BIN)/uv export --frozen --only-group functions --no-header --no-annotate > functions/requirements.txt
	$(BIN)/uv export --frozen --no-dev --extra deploy --group installer --no-emit-project --no-hashes --no-header --no-annotate > $(CONSTRAINTS)

synth: install
	node_modules/.bin/cdktf synth

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint $(CONSTRAINTS) uv

# Compiling all bytecode would spend most of a minute on bindings that are never imported. The
# import compiles those that are, and unpacks their JavaScript, so that the first synth is quick.
.venv/.installed: pyproject.toml uv.lock | $(BIN)/uv
	$(BIN)/uv sync --frozen --python $(BIN)/python --extra deploy
	$(BIN)/python -c 'import cdktf_app.stacks.pipeline'
	touch $@

.venv/.installed-local: pyproject.toml uv.lock | $(BIN)/uv
	$(BIN)/uv sync --frozen --python $(BIN)/python --no-dev --inexact
	touch $@

node_modules/.installed: package.json package-lock.json
	$(NPM_CI) --include=dev
	touch $@

node_modules/.installed-local: package.json package-lock.json
	$(NPM_CI) --omit=dev
	touch $@

lint/node_modules/.installed: lint/package.json lint/package-lock.json
	$(NPM_CI) --include=dev --prefix lint
	touch $@
