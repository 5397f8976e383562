# Formatting and static checks. FILES limits them to some files or folders.
.PHONY: lint lint-format lint-tidy lint-shell lint-python format

# Each release of these formats and warns differently, so they are named by version.
CLANG_FORMAT ?= clang-format-14
CLANG_TIDY ?= clang-tidy-22
LINT_VENV = $(BUILD)/lint/venv

FILES ?= $(filter-out $(BUILD) build,$(wildcard *)) .ci
ifneq ($(filter lint% format,$(MAKECMDGOALS)),)
LINTED := $(patsubst ./%,%,$(sort $(shell find $(FILES) -type f)))
endif
FORMATTED = $(filter %.c %.h %.cu %.cuh %.hip %.hpp %.cpp,$(LINTED))
SCRIPTS = $(filter %.sh .ci/run,$(LINTED))
PYTHON_FILES = $(filter %.py,$(LINTED))
TYPED = $(foreach f,$(filter-out python/%,$(PYTHON_FILES)),$(if $(filter test_%,$(notdir $f)),,$f))

# Headers are checked through the files that include them.
TIDIED = $(foreach f,$(filter %.c %.cu %.hip,$(LINTED)),$(if $(call needs_cuda,$f),$(if \
    $(filter hopper,$(TARGETS)),$f),$f))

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
lint-tidy: $(TIDIED:%=$(BUILD)/lint/%.ok)
endif

tidy_flags.c = -std=c11 $(FP4_CPPFLAGS) $(call cuda_headers,$<) \
    $(if $(filter reference/status.c,$<),,-include mk/analyzer.h)
# branch-clone takes any two asm statements as equal.
tidy_checks.cu = --checks=-bugprone-branch-clone
tidy_flags.cu = -x cuda -std=c++20 -I. --cuda-path=$(CUDA_ROOT) --cuda-gpu-arch=sm_90a \
    --cuda-device-only -nocudalib -isystem $(CUDA_INCLUDE)/cccl -Wno-unknown-cuda-version \
    -Xclang -target-sdk-version=$(NVCC_RELEASE)
# HIP is checked as the model compiles it, and the model defines HIP's and clang's reserved names.
tidy_checks.hip = --checks=-bugprone-reserved-identifier,-cert-dcl37-c,-cert-dcl51-cpp
tidy_flags.hip = -x c++ -std=c++20 -I. -Ikernels/cdna4/include -DFP4_HIP_RELEASE='""'
KIND = $(suffix $<)
$(BUILD)/lint/%.ok: % .clang-tidy $(wildcard tests/.clang-tidy) mk/core/lint.mk mk/analyzer.h
	@mkdir -p $(@D) && sh mk/includes.sh $< | sed 's|.*|$@: &\n&:|' >$(@:.ok=.d)
	$(call say,TIDY,$<) $(CLANG_TIDY) --quiet $(tidy_checks$(KIND)) $< -- $(tidy_flags$(KIND)) >$@.log 2>&1 || \
	    { grep 'error: ' $@.log; echo "The whole account is in $@.log"; exit 1; }
	@mv $@.log $@
-include $(TIDIED:%=$(BUILD)/lint/%.d)

ifneq ($(PYTHON_FILES),)
lint-python: $(LINT_VENV)/ready
	$(call say,RUFF,$(words $(PYTHON_FILES)) files) export RUFF_CACHE_DIR=$(BUILD)/lint/ruff && \
	    $(LINT_VENV)/bin/ruff check -q $(PYTHON_FILES) && \
	    $(LINT_VENV)/bin/ruff format -q --check $(PYTHON_FILES)
	$(if $(TYPED),$(call say,MYPY,$(words $(TYPED)) files) $(LINT_VENV)/bin/mypy --strict \
	    --ignore-missing-imports --no-error-summary --cache-dir $(BUILD)/lint/mypy $(TYPED))
endif

$(LINT_VENV)/ready: mk/lint-requirements.txt
	$(call say,PIP,$<) python3 -m venv $(@D) && $(@D)/bin/pip -q --disable-pip-version-check install -r $<
	@touch $@
