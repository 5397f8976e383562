# Formatting and static checks. FILES limits them to some files or folders.
.PHONY: lint lint-format lint-tidy lint-shell lint-python format

# Each release of these formats and warns differently, so they are named by version.
CLANG_FORMAT ?= clang-format-14
CLANG_TIDY ?= clang-tidy-22
LINT_VENV = $(VENVS)/lint/venv

# The static analyzer takes nine tenths of clang-tidy's time, nearly all in functions with more paths
# than it can try. On the whole tree each function gets fewer steps than its usual 225000.
ifeq ($(FILES)$(FP4LAB_LONG),)
ANALYZER_BUDGET = -Xclang -analyzer-config -Xclang max-nodes=$(if $(filter tests/%,$<),2000,10000)
endif
PASSED = $(BUILD)/lint/$(if $(ANALYZER_BUDGET),short,long)

FILES ?= $(filter-out $(BUILD) build,$(wildcard *)) .ci
ifneq ($(filter lint% format,$(MAKECMDGOALS)),)
# What is frozen from a release stays as it was.
LINTED := $(filter-out tests/release/frozen/%,$(patsubst ./%,%,$(sort $(shell find $(FILES) -type f))))
endif
FORMATTED = $(filter %.c %.h %.cu %.cuh %.hip %.hpp %.cpp,$(LINTED))
SCRIPTS = $(filter %.sh .ci/run,$(LINTED))
PYTHON_FILES = $(filter %.py,$(LINTED))
TYPED = $(foreach f,$(filter-out python/%,$(PYTHON_FILES)),$(if $(filter test_%,$(notdir $f)),,$f))

# Headers are checked through the files that include them.
NEEDS_CUDA = $(call within,cuda blackwell_card,$(LINTED)) $(call outside,blackwell,$(filter %.cu,$(LINTED)))
TIDIED = $(filter-out $(if $(filter hopper,$(TARGETS)),,$(NEEDS_CUDA)),$(filter %.c %.cu %.hip,$(LINTED)))

# $(call found,TOOL) is not empty if the tool is there. Without it, CI fails and others go on.
found = $(or $(shell command -v $1),$(if $(CI),$(error $1 is missing; 'make setup lint' installs \
    it),$(info $1 is missing, so its check is left out; 'make setup lint' installs it.)))

## lint: clang-format, clang-tidy, shellcheck, ruff and mypy; FILES=reference limits them
lint: lint-format lint-tidy lint-shell lint-python

## format: rewrite the C and CUDA files as clang-format has them
format:
	$(call say,FORMAT,$(words $(FORMATTED)) files) $(CLANG_FORMAT) -i $(FORMATTED)

lint-format:
	$(if $(and $(FORMATTED),$(call found,$(CLANG_FORMAT))),\
	    $(call say,FORMAT,$(words $(FORMATTED)) files) $(CLANG_FORMAT) --dry-run -Werror $(FORMATTED))

lint-shell:
	$(if $(and $(SCRIPTS),$(call found,shellcheck)),\
	    $(call say,SHELLCHECK,$(words $(SCRIPTS)) files) shellcheck $(SCRIPTS))

ifneq ($(and $(TIDIED),$(filter lint lint-tidy,$(MAKECMDGOALS)),$(call found,$(CLANG_TIDY))),)
lint-tidy: $(TIDIED:%=$(PASSED)/%.ok)
endif

tidy_flags.c = -std=c11 $(FP4_CPPFLAGS) $(call cuda_headers,$<) \
    $(if $(filter support/status.c,$<),,-include mk/analyzer.h)
# branch-clone takes any two asm statements as equal.
tidy_checks.cu = --checks=-bugprone-branch-clone
tidy_flags.cu = -x cuda -std=c++20 -I. --cuda-path=$(CUDA_ROOT) --cuda-gpu-arch=sm_90a \
    --cuda-device-only -nocudalib -isystem $(CUDA_INCLUDE)/cccl -Wno-unknown-cuda-version \
    -Xclang -target-sdk-version=$(NVCC_RELEASE)
# HIP is checked as the model compiles it, and the model defines HIP's and clang's reserved names.
tidy_checks.hip = --checks=-bugprone-reserved-identifier,-cert-dcl37-c,-cert-dcl51-cpp
tidy_flags.hip = -x c++ -std=c++20 -I. -Ikernels/cdna4/include -DFP4_HIP_RELEASE='""'
KIND = $(suffix $<)
$(PASSED)/%.ok: % .clang-tidy mk/core/lint.mk mk/analyzer.h
	@mkdir -p $(@D) && sh mk/scripts/includes.sh $< | sed 's|.*|$@: &\n&:|' >$(@:.ok=.d)
	$(call say,TIDY,$<) $(CLANG_TIDY) --quiet $(tidy_checks$(KIND)) $< -- $(tidy_flags$(KIND)) \
	    $(ANALYZER_BUDGET) >$@.log 2>&1 || \
	    { grep 'error: ' $@.log; echo "The whole account is in $@.log"; exit 1; }
	@mv $@.log $@
-include $(TIDIED:%=$(PASSED)/%.d)

ifneq ($(PYTHON_FILES),)
lint-python: $(LINT_VENV)/ready
	$(call say,RUFF,$(words $(PYTHON_FILES)) files) export RUFF_CACHE_DIR=$(BUILD)/lint/ruff && \
	    $(LINT_VENV)/bin/ruff check -q $(PYTHON_FILES) && \
	    $(LINT_VENV)/bin/ruff format -q --check $(PYTHON_FILES)
	$(if $(TYPED),$(call say,MYPY,$(words $(TYPED)) files) $(LINT_VENV)/bin/mypy --strict \
	    --ignore-missing-imports --no-error-summary --cache-dir $(BUILD)/lint/mypy $(TYPED))
endif

venvs: $(LINT_VENV)/ready
$(LINT_VENV)/ready: FORCE
	@sh mk/scripts/venv.sh $(@D) mk/lint-requirements.txt
