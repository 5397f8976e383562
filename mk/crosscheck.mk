# What needs released libraries and a real model. Neither is part of CI.
.PHONY: crosscheck crosscheck-cute accuracy

CROSSCHECK_VENV ?= $(BUILD)/crosscheck
crosscheck_python = CUDA_VISIBLE_DEVICES= $(CROSSCHECK_VENV)/bin/python -B

$(CROSSCHECK_VENV)/ready: tests/crosscheck/requirements.txt
	$(call say,PIP,$<) python3 -m venv $(@D) && $(@D)/bin/pip -q --disable-pip-version-check install -r $<
	@touch $@

## crosscheck: compare with released libraries and CuTe, and time the quantizers; downloads GBs
crosscheck: $(BUILD)/fp4lab $(CROSSCHECK_VENV)/ready
	@$(crosscheck_python) tests/crosscheck/main.py $< $(if $(SEED),--seed $(SEED)) \
	    $(if $(GGML),--ggml $(call quote,$(GGML)))
	@$(MAKE) quantizer-speed TORCHAO=$(CROSSCHECK_VENV)/bin/python
	@$(if $(and $(BLACKWELL_CARD),$(CUTLASS)$(shell command -v micromamba)),$(MAKE) crosscheck-cute,\
	    echo "CuTe is left out: it needs nvcc 12.8, and CUTLASS=FOLDER or micromamba.")

CUTE = $(or $(CUTLASS),$(BUILD)/cutlass)/include
CUTE_CHECKS = $(patsubst %.cpp,$(BUILD)/%,$(wildcard tests/crosscheck/cute/*.cpp))

$(BUILD)/cutlass/include:
	$(call say,CONDA,cutlass) micromamba -q create -y -p $(abspath $(@D)) -c conda-forge --no-deps cutlass=4.3.5

# 'make lint' has no CUTLASS, so these get their clang-tidy here.
$(CUTE_CHECKS): $(BUILD)/%: %.cpp tests/crosscheck/cute/tally.hpp $(BUILD)/libfp4lab.a | $(CUTE)
	$(call say,NVCC,$<) mkdir -p $(@D) && $(NVCC) -x cu -std=c++20 -I. -isystem $(CUTE) \
	    $(call gencode,100a) --expt-relaxed-constexpr -c $< -o $@.o
	@$(MODEL_CXX) $@.o $(BUILD)/libfp4lab.a $(FP4_LDLIBS) -o $@
	$(if $(shell command -v $(CLANG_TIDY)),$(call say,TIDY,$<) $(CLANG_TIDY) --quiet \
	    '--checks=-clang-analyzer-*' $< -- $(tidy_flags.cu) -isystem $(CUTE))

## crosscheck-cute: only CuTe: the Blackwell descriptors and layouts against its own, on the CPU
crosscheck-cute: $(CUTE_CHECKS)
	@status=0; for check in $^; do $$check || status=1; done; exit $$status

## accuracy: rerun the accuracy experiment into results/accuracy, with crosscheck's model
accuracy: $(BUILD)/fp4lab $(CROSSCHECK_VENV)/ready
	@weights=$$($(crosscheck_python) tests/crosscheck/model.py) && \
	    $< accuracy "$$weights" --name SmolLM2-135M-Instruct --csv results/accuracy/accuracy.csv
	@$< docs docs/accuracy.md
