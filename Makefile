# `make help` lists the targets.
TOOLS := $(CURDIR)/build/tools
PYTEST_FLAGS ?=
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_SLOPPINESS := pch_defines,time_macros,include_file_mtime,include_file_ctime
export PYTHONDONTWRITEBYTECODE := 1
# Nothing that is run from here may find real credentials, or look for them.
export AWS_EC2_METADATA_DISABLED := true
export AWS_ACCESS_KEY_ID := testing
export AWS_SECRET_ACCESS_KEY := testing

WITH_TOOLS := PATH="$(TOOLS)/bin:$$PATH"
CONFIGURE := cmake -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_CXX_COMPILER_LAUNCHER=ccache

.PHONY: all checked test unit integration lint tidy format docs demo bench tools clean help
.NOTPARALLEL:

all: ## Build the static binary, build/lifeboat
	@tools/install-debian tools/debian-packages.txt
	@test -f build/release/build.ninja || $(CONFIGURE) -B build/release
	@cmake --build build/release
	@ln -f build/release/lifeboat build/lifeboat

test: tools lint unit integration tidy ## Everything that CI runs

unit: checked ## The C++ tests, under ASan and UBSan
	build/checked/unit-tests --gtest_brief=1

integration: tools all checked ## Tests against a real API server. PYTEST_FLAGS='-k name' picks some
	$(WITH_TOOLS) python -m pytest $(PYTEST_FLAGS)

lint: tools ## The quick checks: formatting, ruff, mypy, shellcheck, layering
	$(WITH_TOOLS) tools/lint

tidy: tools ## clang-tidy, on the files that changed since it last passed them
	@tools/install-debian tools/debian-packages.txt tools/debian-test-packages.txt
	@$(CONFIGURE) -B build/tidy -DLIFEBOAT_CHECKED=ON -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON
	$(WITH_TOOLS) python tools/tidy.py build/tidy

format: tools ## Reformat the C++ and the Python
	$(WITH_TOOLS) tools/lint --fix

docs: all ## Rewrite docs/options.md from the option table
	build/lifeboat options >docs/options.md

demo: tools all ## Watch a spot notice drain a node of a local cluster. Or SCENARIO=storm, or repair
	@$(WITH_TOOLS) python -m lab.demo $(SCENARIO)

bench: tools all ## Measure the figures in docs/performance.md. BENCH=name picks some
	@$(WITH_TOOLS) python -m bench $(BENCH)

checked:
	@tools/install-debian tools/debian-packages.txt tools/debian-test-packages.txt
	@test -f build/checked/build.ninja || $(CONFIGURE) -B build/checked -DLIFEBOAT_CHECKED=ON
	@cmake --build build/checked

tools:
	@tools/install-conda $(TOOLS)

clean: ## Remove all that was built or installed under build/
	rm -rf build

help:
	@sed -n 's/^\([a-z]*\):.*## /\1\t/p' Makefile | expand -t 13
