VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
ATLAS ?= default.atlas
LARGE ?= large.atlas
BIN := .venv/bin
# pip is told not to compile bytecode, so Python must keep that of the modules that are used.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint proto bench study kernels atlas install

demo: atlas
	@$(BIN)/python examples/demo.py $(ATLAS)

# Idle threads of OpenBLAS and OpenMP sleep at once, since spinning takes time from other tests.
test: kernels
	OPENBLAS_THREAD_TIMEOUT=4 OMP_WAIT_POLICY=passive $(BIN)/pytest --numprocesses 3 --dist loadfile

lint: install node_modules/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	node_modules/.bin/biome ci --error-on-warnings

bench: atlas
	test -e $(LARGE) || $(BIN)/sratlas build $(LARGE) --max-refs 7
	$(BIN)/python -m benchmarks.interfaces $(ATLAS) $(LARGE)

study: atlas
	$(BIN)/python -m benchmarks.study $(ATLAS)

kernels: install
	@$(BIN)/sratlas compile

atlas: kernels
	@test -e $(ATLAS) || $(BIN)/sratlas build $(ATLAS)

proto: install
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python -m grpc_tools.protoc -I proto \
		--python_out=proto --mypy_out=quiet:proto proto/sratlas_proto/v1/atlas.proto

install: .venv/installed

node_modules/installed: package.json package-lock.json
	npm ci --no-audit --no-fund
	@touch $@

# Without that Python on the path, uv fetches it.
.venv/installed: pyproject.toml .python-version
	@python=$(PYTHON); \
	$$python -c '' 2>/dev/null || \
		python=$$(uv python install --quiet $(VERSION) 2>/dev/null && uv python find $(VERSION)) || { \
		echo "$(PYTHON) is missing: get it with 'pip install uv', or give make PYTHON=/its/path" >&2; \
		exit 1; }; \
	echo "Installing sratlas and its libraries into .venv, which takes about half a minute."; \
	$$python -m venv --clear .venv
	@$(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check --editable ".[dev]"
	@touch $@
