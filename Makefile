PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: install train test lint bench

install: .venv/base

train: .venv/base
	$(BIN)/jssp train --seconds 60 --out policy.safetensors
	$(BIN)/jssp evaluate taillard --method policy --policy policy.safetensors

test: .venv/dev
	$(BIN)/pytest -m "not ray" --numprocesses 2
	$(if $(shell .ci/isolated echo works),.ci/isolated) $(BIN)/pytest -m ray

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/bench
	$(BIN)/python -m benchmarks.environments beside_jssenv
	$(BIN)/python -m benchmarks.one_minute
	$(BIN)/python -m benchmarks.shipped_policy greedy sampled
	$(BIN)/python -m benchmarks.own_parts
	$(BIN)/python -m benchmarks.search one_second ten_seconds cpsat

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

.venv/dev: .venv/base
	$(INSTALL) --editable '.[dev]'
	touch $@

.venv/bench: .venv/base
	$(INSTALL) --editable '.[bench,exact]'
	$(INSTALL) --no-deps job-shop-lib==1.7.2
	touch $@
