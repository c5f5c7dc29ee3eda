PYTHON ?= python3
BIN := .venv/bin
# uv lives in an environment of its own, so that syncing .venv cannot remove it.
UV := .tools/bin/uv

.PHONY: setup demo test lint docs bench screenshot lock clean

setup: .venv/.synced

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet "uv>=0.9,<1"

.venv/.synced: pyproject.toml uv.lock | $(UV)
	$(UV) sync --quiet --frozen --all-extras --compile-bytecode --python .tools/bin/python
	$(BIN)/python -m compileall -q monitor migrations
	touch $@

demo: setup
	$(BIN)/riskwatch demo

test: setup
	$(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Writes the reference pages again, and builds the manual in site/. A broken link fails it.
docs: setup
	$(BIN)/python -m tools.reference
	$(BIN)/mkdocs build --quiet

# Peers stay out of the project's own environment.
.peers/bin/python: | $(UV)
	$(UV) venv --quiet --python .tools/bin/python .peers
	$(UV) pip install --quiet --python .peers rapidstats pandas pyarrow

# Needs PostgreSQL, an idle machine and 15 to 45 minutes.
bench: setup .peers/bin/python
	$(BIN)/python -m benchmarks.speed

# Needs Chromium. The README shows it in the Inter font.
screenshot: setup
	$(BIN)/python -m tools.screenshot

lock: | $(UV)
	$(UV) lock

clean:
	rm -rf .venv .tools .peers riskwatch-demo site
