# `make help` lists the targets.
TOOLS := $(CURDIR)/build/tools
PYTEST_FLAGS ?=
FUZZ_SECONDS ?= 600
SEEDS ?= 100000
PREFIX ?= /usr/local
IMAGE ?= localhost/lifeboat:dev
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_SLOPPINESS := pch_defines,time_macros,include_file_mtime,include_file_ctime
export PYTHONDONTWRITEBYTECODE := 1
# Nothing that is run from here may find real credentials, or look for them.
export AWS_EC2_METADATA_DISABLED := true
export AWS_ACCESS_KEY_ID := testing
export AWS_SECRET_ACCESS_KEY := testing

WITH_TOOLS := PATH="$(TOOLS)/bin:$$PATH"
CONFIGURE := cmake -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_CXX_COMPILER_LAUNCHER=ccache

.PHONY: all rootfs image install package checked simulator released test quick unit integration system simulate soak fuzz lint tidy format docs demo bench tools clean help
.NOTPARALLEL:

all: ## Build the static binary, build/lifeboat
	@tools/install-debian tools/debian-packages.txt
	@test -f build/release/build.ninja || $(CONFIGURE) -B build/release
	@cmake --build build/release
	@ln -f build/release/lifeboat build/lifeboat

image: rootfs ## Build build/lifeboat-image.tar, named IMAGE, with no Docker
	python3 tools/oci_image.py build/rootfs $(IMAGE) build/lifeboat-image.tar 1000:1000 /lifeboat

install: all ## Install the binary, the docs and deploy/ under PREFIX
	install -D -m 755 build/lifeboat "$(DESTDIR)$(PREFIX)/bin/lifeboat"
	ln -sf lifeboat "$(DESTDIR)$(PREFIX)/bin/kubectl-lifeboat"
	ln -sf lifeboat "$(DESTDIR)$(PREFIX)/bin/kubectl_complete-lifeboat"
	install -d "$(DESTDIR)$(PREFIX)/share/doc/lifeboat" "$(DESTDIR)$(PREFIX)/share/bash-completion/completions"
	build/lifeboat completion bash >"$(DESTDIR)$(PREFIX)/share/bash-completion/completions/lifeboat"
	cp -R README.md docs deploy "$(DESTDIR)$(PREFIX)/share/doc/lifeboat"
	tools/third-party-notices >"$(DESTDIR)$(PREFIX)/share/doc/lifeboat/THIRD-PARTY-NOTICES"

package: ## Build a tarball and a .deb, in build/
	rm -rf build/stage
	@$(MAKE) --no-print-directory install DESTDIR=build/stage PREFIX=/usr
	tools/package build/stage build

# clang-tidy takes longest, so it runs beside the tests, on whatever time they leave the processor.
test: tools lint checked ## Everything that CI runs
	@chrt --idle 0 $(MAKE) --no-print-directory tidy >build/tidy.log 2>&1 & tidy=$$!; \
	$(MAKE) --no-print-directory unit simulate integration system; tests=$$?; \
	wait $$tidy; tidied=$$?; cat build/tidy.log; exit $$((tests || tidied))

quick: checked ## Build, and run the unit tests and a short simulation
	@cmake --build build/checked --target simulator
	build/checked/unit-tests --gtest_brief=1
	seq 0 10 10 | xargs -P 2 -I FIRST build/checked/simulator FIRST 10

unit: checked ## The C++ tests, under ASan and UBSan
	build/checked/unit-tests --gtest_brief=1

simulate: tools checked simulator ## The promises, over 1,000 seeds, and with the product broken on purpose
	@cmake --build build/checked --target simulator
	$(WITH_TOOLS) python -m pytest tests/simulation -n auto $(PYTEST_FLAGS)

soak: simulator ## The same promises over SEEDS seeds
	seq 0 100 $$(($(SEEDS) - 1)) | xargs -P "$$(nproc)" -I FIRST build/release/simulator FIRST 100

integration: tools image package checked simulator released ## Tests against a real API server. PYTEST_FLAGS='-k name' picks some
	$(WITH_TOOLS) python -m pytest $(PYTEST_FLAGS)

system: tools image ## Tests of the image and the chart on real kubelets, which take root
	@test "$$(id -u)" != 0 || tools/install-debian tools/debian-system-packages.txt
	$(WITH_TOOLS) python -m lab.sandbox python -m pytest tests/system -n 0 $(PYTEST_FLAGS)

fuzz: ## Fuzz each parser for FUZZ_SECONDS. FUZZ=name picks some
	@tools/install-debian tools/debian-packages.txt tools/debian-test-packages.txt
	@test -f build/fuzz/build.ninja || $(CONFIGURE) -B build/fuzz -DLIFEBOAT_CHECKED=ON -DLIFEBOAT_FUZZ=ON
	@cmake --build build/fuzz --target fuzzer
	tools/fuzz $(FUZZ_SECONDS) $(FUZZ)

lint: tools ## The quick checks: formatting, ruff, mypy, shellcheck, layering
	$(WITH_TOOLS) tools/lint

tidy: tools ## clang-tidy, on the files that changed since it last passed them
	@tools/install-debian tools/debian-packages.txt tools/debian-test-packages.txt
	@$(CONFIGURE) -B build/tidy -DLIFEBOAT_CHECKED=ON -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON
	$(WITH_TOOLS) python tools/tidy.py build/tidy

format: tools ## Reformat the C++ and the Python
	$(WITH_TOOLS) tools/lint --fix

docs: all ## Rewrite docs/options.md from the option table, and the chart from docs/performance.md
	build/lifeboat options >docs/options.md
	python3 -m bench.chart

demo: tools all ## Watch a spot notice drain a node of a local cluster. Or SCENARIO=storm, repair or patch
	@$(WITH_TOOLS) python -m lab.demo $(SCENARIO)

bench: tools image released ## Measure the figures in docs/performance.md, beside the last release's. BENCH=name picks some
	@test "$$(id -u)" != 0 || tools/install-debian tools/debian-system-packages.txt
	@$(WITH_TOOLS) python -m bench $(BENCH)

# The authorities are Mozilla's alone, without any that the build machine has added.
rootfs: all
	rm -rf build/rootfs
	install -D -m 755 build/lifeboat build/rootfs/lifeboat
	install -d build/rootfs/etc/ssl/certs
	awk 1 /usr/share/ca-certificates/mozilla/*.crt >build/rootfs/etc/ssl/certs/ca-certificates.crt
	tar -c -C / --dereference --hard-dereference --exclude=right --exclude=posix --exclude=localtime --exclude='*.*' usr/share/zoneinfo | \
	  tar -x -C build/rootfs
	tools/third-party-notices >build/rootfs/THIRD-PARTY-NOTICES

checked:
	@tools/install-debian tools/debian-packages.txt tools/debian-test-packages.txt
	@test -f build/checked/build.ninja || $(CONFIGURE) -B build/checked -DLIFEBOAT_CHECKED=ON
	@cmake --build build/checked

simulator: all
	@cmake --build build/release --target simulator

released:
	@tools/build-released

tools:
	@tools/install-conda $(TOOLS)

clean: ## Remove all that was built or installed under build/
	rm -rf build

help:
	@sed -n 's/^\([a-z]*\):.*## /\1\t/p' Makefile | expand -t 13
