# `make help` lists the targets.
TOOLS := $(CURDIR)/build/tools
PYTEST_FLAGS ?=
FUZZ_SECONDS ?= 600
SEEDS ?= 100000
PREFIX ?= /usr/local
IMAGE ?= localhost/lifeboat:dev
# Where a release's image and files will be published. They are written into its chart, manifests and krew manifest.
REPOSITORY ?= localhost/lifeboat
DOWNLOADS ?= https://lifeboat.invalid/releases
NATIVE := $(shell uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
ARCH := $(NATIVE)
PRESET := $(if $(filter $(NATIVE),$(ARCH)),release,$(ARCH))
BINARY := build/$(PRESET)/lifeboat
ROOTFS := build/rootfs$(if $(filter release,$(PRESET)),,-$(ARCH))
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_SLOPPINESS := pch_defines,time_macros,include_file_mtime,include_file_ctime
export PYTHONDONTWRITEBYTECODE := 1
# Nothing that is run from here may find real credentials, or look for them.
export AWS_EC2_METADATA_DISABLED := true
export AWS_ACCESS_KEY_ID := testing
export AWS_SECRET_ACCESS_KEY := testing

WITH_TOOLS := PATH="$(TOOLS)/bin:$$PATH"
configure = test -f build/$(1)/build.ninja || cmake --log-level=WARNING --preset $(1)

.PHONY: all native rootfs image install package release checked simulator released test quick unit arm64-tests integration
.PHONY: system simulate soak fuzz lint tidy format docs demo bench tools clean help
.NOTPARALLEL:

ifeq ($(PRESET),release)
all: native ## Build the static binary, build/lifeboat. With ARCH=arm64, cross-build build/arm64/lifeboat
else
all:
	@tools/install-debian tools/debian-packages.txt
	@tools/install-sysroot $(ARCH) build/sysroot-$(ARCH)
	@$(call configure,$(ARCH))
	@cmake --build build/$(ARCH)
endif

native:
	@tools/install-debian tools/debian-packages.txt
	@$(call configure,release)
	@cmake --build build/release
	@ln -f build/release/lifeboat build/lifeboat

image: rootfs ## Build build/lifeboat-image.tar, named IMAGE, with no Docker
	python3 tools/oci_image.py $(IMAGE) build/lifeboat-image.tar $(ARCH)=$(ROOTFS)

install: all native ## Install the binary, the docs and deploy/ under PREFIX
	install -D -m 755 $(BINARY) "$(DESTDIR)$(PREFIX)/bin/lifeboat"
	ln -sf lifeboat "$(DESTDIR)$(PREFIX)/bin/kubectl-lifeboat"
	ln -sf lifeboat "$(DESTDIR)$(PREFIX)/bin/kubectl_complete-lifeboat"
	install -d "$(DESTDIR)$(PREFIX)/share/doc/lifeboat" "$(DESTDIR)$(PREFIX)/share/bash-completion/completions"
	build/lifeboat completion bash >"$(DESTDIR)$(PREFIX)/share/bash-completion/completions/lifeboat"
	cp -R README.md CHANGELOG.md CONTRIBUTING.md SECURITY.md docs deploy "$(DESTDIR)$(PREFIX)/share/doc/lifeboat"
	tools/third-party-notices >"$(DESTDIR)$(PREFIX)/share/doc/lifeboat/THIRD-PARTY-NOTICES"

package: ## Build a tarball and a .deb, in build/
	rm -rf build/stage
	@$(MAKE) --no-print-directory install DESTDIR=build/stage PREFIX=/usr
	tools/package build/stage $(ARCH) build

release: tools ## Write all the files of a release, for amd64 and arm64, to build/release-files/
	@$(MAKE) --no-print-directory ARCH=amd64 rootfs package
	@$(MAKE) --no-print-directory ARCH=arm64 rootfs package
	$(WITH_TOOLS) python -m tools.release $(NATIVE) $(REPOSITORY) $(DOWNLOADS)

test: ## Everything that CI runs
	@tools/test-all

quick: checked ## Build, and run the unit tests and a short simulation
	@cmake --build build/checked --target simulator
	build/checked/unit-tests --gtest_brief=1
	seq 0 10 10 | xargs -P 2 -I FIRST build/checked/simulator FIRST 10

unit: checked ## The C++ tests, under ASan and UBSan
	build/checked/unit-tests --gtest_brief=1

arm64-tests: ## The C++ tests of the arm64 build, under qemu-user
	@tools/install-debian tools/debian-test-packages.txt
	@$(MAKE) --no-print-directory ARCH=arm64 all
	@cmake --build build/arm64 --target unit-tests
	qemu-aarch64 build/arm64/unit-tests --gtest_brief=1

simulate: tools checked simulator ## The promises, over 1,000 seeds, and with the product broken on purpose
	@cmake --build build/checked --target simulator
	$(WITH_TOOLS) python -m pytest tests/simulation -n auto $(PYTEST_FLAGS)

soak: simulator ## The same promises over SEEDS seeds
	seq 0 100 $$(($(SEEDS) - 1)) | xargs -P "$$(nproc)" -I FIRST build/release/simulator FIRST 100

integration: tools image release checked simulator released ## Tests against a real API server. PYTEST_FLAGS='-k name' picks some
	$(WITH_TOOLS) python -m pytest $(PYTEST_FLAGS)

system: tools image release released ## Tests of the image and the chart on real kubelets, which take root
	@test "$$(id -u)" != 0 || tools/install-debian tools/debian-system-packages.txt
	$(WITH_TOOLS) python -m lab.sandbox python -m pytest tests/system -n 0 $(PYTEST_FLAGS)

fuzz: ## Fuzz each parser for FUZZ_SECONDS. FUZZ=name picks some
	@tools/install-debian tools/debian-packages.txt tools/debian-test-packages.txt
	@$(call configure,fuzz)
	@cmake --build build/fuzz --target fuzzer
	tools/fuzz $(FUZZ_SECONDS) $(FUZZ)

lint: tools ## The quick checks: formatting, ruff, mypy, shellcheck, layering
	$(WITH_TOOLS) tools/lint

tidy: tools ## clang-tidy, on the folders that changed since it last passed them
	@tools/install-debian tools/debian-packages.txt tools/debian-test-packages.txt
	@cmake --log-level=WARNING --preset tidy
	$(WITH_TOOLS) python tools/tidy.py build/tidy

format: tools ## Reformat the C++ and the Python
	$(WITH_TOOLS) tools/lint --fix

docs: all ## Rewrite docs/options.md from the option table, and the chart from docs/performance.md
	build/lifeboat options >docs/options.md
	python3 -m bench.chart

demo: tools all ## Watch a spot notice drain a node of a local cluster. Or SCENARIO=storm, repair, patch or guard
	@$(WITH_TOOLS) python -m lab.demo $(SCENARIO)

bench: tools image released ## Measure the figures in docs/performance.md, beside the last release's. BENCH=name picks some
	@test "$$(id -u)" != 0 || tools/install-debian tools/debian-system-packages.txt
	@$(WITH_TOOLS) python -m bench $(BENCH)

# The authorities are Mozilla's alone, without any that the build machine has added.
rootfs: all
	rm -rf $(ROOTFS)
	install -D -m 755 $(BINARY) $(ROOTFS)/lifeboat
	install -d $(ROOTFS)/etc/ssl/certs
	awk 1 /usr/share/ca-certificates/mozilla/*.crt >$(ROOTFS)/etc/ssl/certs/ca-certificates.crt
	tar -c -C / --dereference --hard-dereference --exclude=right --exclude=posix --exclude=localtime --exclude='*.*' usr/share/zoneinfo | \
	  tar -x -C $(ROOTFS)
	tools/third-party-notices >$(ROOTFS)/THIRD-PARTY-NOTICES

checked:
	@tools/install-debian tools/debian-packages.txt tools/debian-test-packages.txt
	@$(call configure,checked)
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
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' Makefile | expand -t 13
