PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed

.PHONY: book test notebooks handouts pdf lab

# Needs no data: the notebooks are committed executed.
book: $(READY)
	$(BIN)/jupyter-book build . --all --quiet --warningiserror --keep-going
	@echo "Open $(CURDIR)/_build/html/index.html"

test: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(MAKE) book
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile $(PYTEST_FLAGS)

# The stale notebooks; or CHAPTERS="02 11", or CHAPTERS=--all.
notebooks: $(READY)
	$(BIN)/python tools/notebooks.py $(CHAPTERS)

# Notebooks without solutions, and slides, in _build/handouts. Runs no chapter.
handouts: $(READY)
	$(BIN)/python -m tools.handouts

# The whole book as _build/book.pdf. Needs Chromium or Google Chrome.
pdf: book
	$(BIN)/python -m tools.pdf

lab: $(READY)
	$(BIN)/jupyter lab --LabApp.default_url=/lab/tree/notebooks

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed. Name one: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[book,test]"
	touch $@
