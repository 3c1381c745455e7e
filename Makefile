PYTHON ?= python3
ATLAS ?= default.atlas
LARGE ?= large.atlas
BIN := .venv/bin

.PHONY: demo test lint proto bench study atlas install

demo: atlas
	$(BIN)/python examples/demo.py $(ATLAS)

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: atlas
	test -e $(LARGE) || $(BIN)/sratlas build $(LARGE) --max-refs 7
	$(BIN)/python -m benchmarks.interfaces $(ATLAS) $(LARGE)

study: atlas
	$(BIN)/python -m benchmarks.study $(ATLAS)

atlas: install
	test -e $(ATLAS) || $(BIN)/sratlas build $(ATLAS)

proto: install
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python -m grpc_tools.protoc -I proto \
		--python_out=proto --mypy_out=quiet:proto proto/sratlas_proto/v1/atlas.proto

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check --editable ".[dev]"
	touch $@
