# A thin front for meson. Every target installs what it needs first.
BUILD ?= build
REPORTS := $(BUILD)/reports
VJPCHECK := $(BUILD)/vjpcheck

.PHONY: fuzz-bench
.PHONY: all run check sanitize lint bench acceptance clean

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

lint: all
	@scripts/setup.sh lint
	scripts/lint.sh $(BUILD)

# These two need the reference graphs and peers, in $(SHARED).
SHARED ?= ../shared

bench: all
	@scripts/setup.sh peers
	build-tools/peers/bin/python scripts/bench.py $(VJPCHECK) $(SHARED) $(BENCH)

acceptance: all
	@scripts/setup.sh peers
	build-tools/peers/bin/python scripts/acceptance.py $(VJPCHECK) $(SHARED) $(ACCEPTANCE)

fuzz-bench: all
	@meson compile -C $(BUILD) planted
	scripts/fuzz_bench.sh $(BUILD)

clean:
	rm -rf build build-sanitize
