PYTHON ?= python3
BIN := .venv/bin
FRONT_END := $(shell find frontend -name node_modules -prune -o -type f -print)
STORAGE_TESTS := $(addprefix tests/,accounts crawls reports maps repairs audits comparisons monitors search privacy bots operations)

.PHONY: install install-dev run test test-fast test-postgresql test-lowest lint bench lock

# pip does not compile an editable project. Where Python may not write bytecode, every command would compile it again.
install: .venv/.installed static/dist/.built
	@$(BIN)/python -m compileall -q crawler sentinel

install-dev: install .venv/.installed-dev
	scripts/install-system-packages test

run: install
	$(BIN)/sentinel serve

test: install-dev lint
	npm --prefix frontend test
	$(BIN)/pytest -n 2

# Repeats the tests that use the database, on PostgreSQL.
test-postgresql: install-dev
	TEST_DATABASE=postgresql $(BIN)/pytest -n 2 -m "not sqlite" $(STORAGE_TESTS) --ignore tests/operations/test_cluster.py

# Leaves out the tests that run a crawl, a browser, a server or the `sentinel` command.
test-fast: install .venv/.installed-dev
	$(BIN)/pytest -n 2 -m "not slow"

lint: install .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm --prefix frontend run lint

bench: install-dev
	scripts/install-system-packages bench
	$(BIN)/python -m benchmarks $(ONLY)

# Needs uv. Runs the tests with the lowest declared version of each runtime dependency.
test-lowest: install-dev
	uv venv -q --clear --python $(PYTHON) .venv-lowest
	uv pip compile -q --resolution lowest-direct pyproject.toml -o .venv-lowest/constraints.txt
	uv pip install -q --python .venv-lowest -c .venv-lowest/constraints.txt -e '.[dev,semantic]'
	.venv-lowest/bin/pytest -n 2

# Needs uv.
lock:
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements.txt
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --all-extras \
		-c requirements.txt -o requirements-dev.txt

.venv/.installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --disable-pip-version-check -r requirements.txt -e .
	touch $@

.venv/.installed-dev: .venv/.installed requirements-dev.txt
	$(BIN)/pip install -q --disable-pip-version-check -r requirements-dev.txt
	touch $@

frontend/node_modules/.package-lock.json: frontend/package-lock.json
	npm --prefix frontend ci

static/dist/.built: frontend/node_modules/.package-lock.json $(FRONT_END)
	npm --prefix frontend run build
	touch $@
