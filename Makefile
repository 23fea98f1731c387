# make             install missing packages, then build the programs into build/bin/
# make demo        run an example on a throw-away site
# make test        the unit and end-to-end tests
# make test-clients  every case of Snakemake, dask-jobqueue, Parsl and submitit
# make test-package  builds the packages, and tries them
# make test-long   the static analyzer and tests/long/*.sh: sanitizers, fuzzing, qemu, the soak test
# make lint        formatting, linters and type checkers; FILES= narrows clang-tidy
# make format      rewrite C++, Python and TypeScript in the project's format
# make bench       measure Sheaf beside its peers; ONLY=name picks measures, BENCH_FLAGS= adds options
# make package     write a .deb and a .tar.gz to build/package/
# make clean       remove the build folder

BUILD ?= build
CMAKE_FLAGS ?=
# Debian's own, because that is the one that sees python3-pytest.
PYTHON ?= /usr/bin/python3
# One compiler a core, unless memory is shorter: the heaviest files take about 2 GiB.
JOBS ?= $(shell awk -v cores="$$(nproc)" '/^MemAvailable/ { fit = int($$2 / 2^21); \
	print (fit < 1 ? 1 : fit < cores ? fit : cores) }' /proc/meminfo)

# Lets ccache serve a checkout wherever it lies.
export CCACHE_BASEDIR ?= $(CURDIR)

BIN = $$(realpath "$(BUILD)/bin")
MAKEFLAGS += --no-print-directory

# Ninja does the parallel work, and two of it must not share a folder.
.NOTPARALLEL:
.PHONY: programs configure everything demo test test-clients test-package test-long lint lint-quick tidy format bench package clean

programs: configure
	ninja -C "$(BUILD)" -j$(JOBS) bin/sheaf bin/sheafd bin/sheaf-keeper manuals

everything: configure
	ninja -C "$(BUILD)" -j$(JOBS)

# Once it exists, Ninja reruns CMake by itself; only new flags need a call from here.
configure:
	@scripts/install-packages.sh build
	@scripts/install-web.sh
	@if [ ! -e "$(BUILD)/build.ninja" ] || [ -n "$(if $(CMAKE_FLAGS),given)" ]; then \
		cmake -S . -B "$(BUILD)" -G Ninja --log-level=WARNING $(CMAKE_FLAGS); fi

demo: programs
	@PATH="$(BIN):$$PATH" scripts/demo.sh

test: everything
	@scripts/install-packages.sh test
	ctest --test-dir "$(BUILD)" -j$(JOBS) --output-on-failure --no-tests=error
	SHEAF_BIN="$(BIN)" $(PYTHON) -m pytest tests/e2e -rs -m "not slow_client and not package $(TEST_MARKS)"

test-clients: programs
	@scripts/install-packages.sh test
	SHEAF_BIN="$(BIN)" $(PYTHON) -m pytest tests/e2e/test_clients.py -rs

test-package: package
	@scripts/install-packages.sh test
	SHEAF_BIN="$(BIN)" $(PYTHON) -m pytest tests/e2e -rs -m package

test-long: package
	@scripts/install-packages.sh test-long
	$(PYTHON) scripts/tidy.py --build "$(BUILD)" --checks='-*,clang-analyzer-*' src
	@for script in tests/long/*.sh; do \
		echo "$$script"; bash "$$script" "$$(realpath "$(BUILD)")" || exit; done

lint: lint-quick tidy

lint-quick:
	scripts/lint.sh check

# Files may have been added since the compilation database was written.
tidy: configure
	@ninja -C "$(BUILD)" --quiet build.ninja >/dev/null
	$(PYTHON) scripts/tidy.py --build "$(BUILD)" $(FILES)

format:
	scripts/lint.sh format

bench: programs
	ninja -C "$(BUILD)" -j$(JOBS) bin/sheaf-swarm
	$(PYTHON) -m bench --build "$(BUILD)" $(if $(ONLY),--only "$(ONLY)") $(BENCH_FLAGS)

package: programs
	@scripts/install-packages.sh package
	@sysroot=$$(scripts/conda-tool.sh sysroot) && cmake -S . -B "$(BUILD)" --log-level=WARNING -DSHEAF_SYSROOT="$$sysroot"
	ninja -C "$(BUILD)" -j$(JOBS) portable_sheaf portable_sheafd
	packaging/deb.sh "$(BUILD)"
	packaging/tarball.sh "$(BUILD)"
	@ls "$(BUILD)"/package/*

clean:
	rm -rf "$(BUILD)"
