PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Huge pages, and one heap that keeps what is freed, halve the time that TensorFlow spends in page faults.
HEAP := GLIBC_TUNABLES=glibc.malloc.hugetlb=1 MALLOC_ARENA_MAX=1 \
	MALLOC_TRIM_THRESHOLD_=1073741824 MALLOC_MMAP_THRESHOLD_=1073741824
PYTEST := $(HEAP) $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

.PHONY: demo test quick portable lint bench

demo: $(VENV)/installed
	$(BIN)/sspkeras train configs/demo.yaml --out runs/demo --overwrite
	$(BIN)/sspkeras-edge estimate --model runs/demo/model.tflite --at 24.5,162.5 --time 2021-08-01 --sst 29.1
	@echo "This model learnt a SIMULATED ocean. Its report is runs/demo/report.html"

test: $(VENV)/installed
	$(PYTEST)

quick: $(VENV)/installed
	$(PYTEST) -m "not slow"

# As near to Windows as Linux gets: its types, and the on-board tests without the POSIX modules.
portable: export PYTHONPATH := $(CURDIR)/tests/support/without_posix:$(PYTHONPATH)
portable: $(VENV)/installed
	PYTHONPATH= $(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32 edge/sspkeras_edge
	! $(BIN)/python -c 'import fcntl' 2>/dev/null
	$(PYTEST) tests/edge -m "not slow"

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: $(VENV)/installed
	for name in one_estimate commands sections matching write_speed training_scale; do \
		$(BIN)/python benchmarks/$$name.py || exit; done

$(VENV)/installed: setup.py edge/pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[test]'
	touch $@
