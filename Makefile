VERSION := $(shell cat .python-version)
# The first interpreter of that version: on the PATH, from pyenv, or from uv.
CANDIDATES = python$(VERSION) python3 "$$(pyenv prefix $(VERSION))/bin/python" "$$(uv python find $(VERSION))"
PYTHON ?= $(shell { for python in $(CANDIDATES); do \
	"$$python" -V | grep -q " $(VERSION)\." && echo "$$python" && break; done; } 2>/dev/null)
BIN := .venv/bin

.PHONY: demo test test-faults test-documents test-generators lint manual benchmark

demo: .venv/installed
	$(BIN)/bsmkit demo --out results/demo

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# A Dask cluster, HTTP and XRootD servers, kills and a full disk. Needs Linux.
test-faults: .venv/installed
	tests/install-programs xrootd:xrootd-server unshare:util-linux
	$(BIN)/pytest tests/faults/real_*.py

# The reports in Chromium, the tables in LaTeX, and the manual's commands.
test-documents: .venv/installed
	tests/install-programs chromium:chromium pdflatex:texlive-latex-base
	$(BIN)/pytest tests/analysis/real_documents.py tests/manual/real_commands.py

# Installs Pythia, Delphes and MadGraph (3 GB) outside the checkout; see docs/simulation.md.
test-generators: .venv/installed
	$(BIN)/bsmkit install-generators
	$(BIN)/pytest tests/simulation/real_chains.py

manual: .venv/installed
	$(BIN)/mkdocs build --strict

# SAMPLES may name a folder of dilepton samples with their samples.json; by default the demo's.
benchmark: .venv/installed
	$(BIN)/python -m benchmarks.study $(SAMPLES)

lint: .venv/installed build/typed/bsmkit
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml .python-version
	$(if $(PYTHON),,$(error Python $(VERSION) was not found. Install it, for example with \
		"uv python install $(VERSION)" or "pyenv install $(VERSION)", or run make with PYTHON=/path/to/python))
	"$(PYTHON)" -m venv --clear .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

# mypy finds a package by its folder's name, and the root folder can have any name.
build/typed/bsmkit:
	mkdir -p build/typed
	ln -s ../.. $@
