# A thin front for meson. Every target installs what it needs first.
BUILD ?= build
REPORTS := $(BUILD)/reports
VJPCHECK := $(BUILD)/vjpcheck

.PHONY: all run check sanitize lint bench acceptance fuzz-bench fuzz-readers clean

all:
	@scripts/setup.sh build
	@test -f $(BUILD)/build.ninja || meson setup $(BUILD) -Dtests=enabled $(MESON_OPTIONS)
	@meson compile -C $(BUILD) vjpcheck:executable

run: all
	$(VJPCHECK) bridges --junit $(REPORTS)/bridges.xml --json $(REPORTS)/bridges.json
	$(VJPCHECK) check corpus/right --junit $(REPORTS)/corpus.xml --json $(REPORTS)/corpus.json
	$(VJPCHECK) replay corpus --junit $(REPORTS)/cases.xml

check: run
	@meson compile -C $(BUILD)
	$(BUILD)/tests/unit --xml=$(REPORTS)/tests.xml

# Criterion's exit code ignores leaks and undefined behaviour unless the sanitizers abort.
sanitize: export ASAN_OPTIONS := abort_on_error=1:detect_leaks=1
sanitize: export UBSAN_OPTIONS := halt_on_error=1:abort_on_error=1:print_stacktrace=1
sanitize: export G_SLICE := always-malloc
sanitize:
	$(MAKE) check BUILD=build-sanitize MESON_OPTIONS="-Db_sanitize=address,undefined -Doptimization=1 -Dwerror=true"

.PHONY: check-clang check-threads check-valgrind

check-clang:
	@scripts/setup.sh clang
	CC=clang-22 $(MAKE) check BUILD=build-clang MESON_OPTIONS=-Dwerror=true

# ThreadSanitizer crashes Criterion's runner, so it watches the program instead.
check-threads:
	@scripts/setup.sh clang
	CC=clang-22 $(MAKE) all BUILD=build-threads MESON_OPTIONS="-Db_sanitize=thread -Db_lundef=false -Doptimization=1"
	meson compile -C build-threads threads
	scripts/check_threads.sh build-threads

# Valgrind's CPU has no AVX-512, so the narrower vector code runs. The unit tests take too long there.
check-valgrind: all
	@scripts/setup.sh valgrind
	valgrind -q --tool=none $(VJPCHECK) bridges --cases 40 --jobs 1
	valgrind -q --tool=none $(VJPCHECK) check corpus/right --jobs 1

lint: all
	@scripts/setup.sh lint
	scripts/lint.sh $(BUILD)

.PHONY: check-html check-python check-wheel check-install check-dist check-subproject check-deb deb

check-html: all
	@scripts/setup.sh browser
	VJPCHECK=$(VJPCHECK) SCREENSHOTS=$(REPORTS) NODE_PATH=build-tools/browser/node_modules node --test tests/page

check-python check-wheel: export PYTHON ?= $(CURDIR)/build-tools/peers/bin/python
check-python check-wheel: export VJPCHECK := $(abspath $(VJPCHECK))
check-python check-wheel: export VJPCHECK_LIBRARY := $(abspath $(BUILD)/libvjpcheck.so)
check-python check-wheel: all
	@test "$$PYTHON" != "$(CURDIR)/build-tools/peers/bin/python" || scripts/setup.sh peers
	@meson compile -C $(BUILD) vjpcheck:shared_library
	$(if $(findstring wheel,$@),scripts/install/check.sh wheel $(BUILD),PYTHONPATH=scripts "$$PYTHON" -m pytest -q tests/python)

check-install check-dist check-subproject: all
	@scripts/setup.sh packaging
	scripts/install/check.sh $(@:check-%=%) $(BUILD) $(MESON_OPTIONS)

deb:
	@scripts/setup.sh build && scripts/setup.sh packaging
	scripts/install/deb.sh build-deb $(MESON_OPTIONS)

check-deb: deb
	scripts/install/check.sh deb build-deb

# These two need the reference graphs and peers, in $(SHARED).
SHARED ?= ../shared

bench: all
	@scripts/setup.sh peers
	build-tools/peers/bin/python scripts/bench.py $(VJPCHECK) $(SHARED) $(BENCH)

acceptance: all
	@scripts/setup.sh peers
	build-tools/peers/bin/python scripts/acceptance.py $(VJPCHECK) $(SHARED) $(ACCEPTANCE)

.PHONY: check-kernels
check-kernels: all
	@meson compile -C $(BUILD) unit time_kernels
	VJPCHECK_EFFORT=463 $(BUILD)/tests/unit --filter 'narrow_kernels/*against*' --verbose=1 2>&1 | grep -v SKIP | tee $(BUILD)/kernels.txt
	@grep -q 'Failing: 0 | Crashing: 0' $(BUILD)/kernels.txt
	$(BUILD)/tests/time_kernels

fuzz-bench: all
	@meson compile -C $(BUILD) planted
	scripts/fuzz_bench.sh $(BUILD)

fuzz-readers: all
	@scripts/setup.sh clang
	@test -f build-fuzz/build.ninja || CC=clang-22 meson setup build-fuzz -Dtests=enabled -Dlibfuzzer=true \
	  -Db_sanitize=address,undefined -Db_lundef=false -Doptimization=1
	@ninja -C build-fuzz $(patsubst tests/readers/%.c,tests/readers/fuzz_%,$(filter-out %/exercise.c %/mutator.c,$(wildcard tests/readers/*.c)))
	scripts/fuzz_readers.sh $(VJPCHECK) build-fuzz $(SHARED) $(READERS)

clean:
	rm -rf build build-sanitize build-deb build-fuzz build-clang build-threads
