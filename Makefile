PYTHON ?= python3
BIN := .venv/bin
UV := $(shell command -v uv || echo .tools/bin/uv)
INSTALL := $(UV) pip install --quiet --python .venv --compile-bytecode --constraint constraints.txt
# An editable install leaves Refold's own source to be compiled at each start, if Python may not save it.
COMPILE := $(BIN)/python -m compileall -q services tasks workers client
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: demo test test-unit lint redis pins

demo: .venv/.installed
	test -f build/demo/study.toml || { rm -rf build/demo && $(BIN)/refold demo carotid build/demo; }
	$(BIN)/refold run build/demo/study.toml

test: lint redis
	$(PYTEST)

test-unit: .venv/.installed-dev
	$(PYTEST) tests/unit

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

redis:
	@command -v redis-server >/dev/null && exit; \
	if command -v apt-get >/dev/null; then \
		$(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq redis-server; \
	elif command -v brew >/dev/null; then brew install redis; \
	elif command -v dnf >/dev/null; then $(SUDO) dnf install -y /usr/bin/redis-server; \
	elif command -v apk >/dev/null; then $(SUDO) apk add redis; \
	elif command -v pacman >/dev/null; then $(SUDO) pacman -S --noconfirm valkey; \
	else echo "Install redis-server, and run make test again." >&2; exit 1; fi

pins: | $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.11 --extra dev --no-header \
		--no-annotate pyproject.toml --output-file constraints.txt

.tools/bin/uv:
	{ $(PYTHON) -m venv .tools && .tools/bin/pip install --quiet uv; } || \
		{ rm -rf .tools && $(PYTHON) -m pip install --quiet --target .tools uv; }

.venv/pyvenv.cfg: | $(UV)
	$(UV) venv --quiet .venv

.venv/.installed: pyproject.toml constraints.txt | .venv/pyvenv.cfg $(UV)
	$(INSTALL) --editable .
	$(COMPILE)
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | .venv/pyvenv.cfg $(UV)
	$(INSTALL) --editable '.[dev]'
	$(COMPILE)
	touch $@ .venv/.installed
