# What needs released libraries and a real model. Neither is part of CI.
.PHONY: crosscheck accuracy

CROSSCHECK_VENV ?= $(BUILD)/crosscheck
crosscheck_python = CUDA_VISIBLE_DEVICES= $(CROSSCHECK_VENV)/bin/python -B

$(CROSSCHECK_VENV)/ready: tests/crosscheck/requirements.txt
	$(call say,PIP,$<) python3 -m venv $(@D) && $(@D)/bin/pip -q --disable-pip-version-check install -r $<
	@touch $@

## crosscheck: compare with ml_dtypes, torchao and gguf, and time their quantizers; downloads GBs
crosscheck: $(BUILD)/fp4lab $(CROSSCHECK_VENV)/ready
	@$(crosscheck_python) tests/crosscheck/main.py $< $(if $(SEED),--seed $(SEED)) \
	    $(if $(GGML),--ggml $(call quote,$(GGML)))
	@$(MAKE) quantizer-speed TORCHAO=$(CROSSCHECK_VENV)/bin/python

## accuracy: rerun the accuracy experiment into results/accuracy, with crosscheck's model
accuracy: $(BUILD)/fp4lab $(CROSSCHECK_VENV)/ready
	@weights=$$($(crosscheck_python) tests/crosscheck/model.py) && \
	    $< accuracy "$$weights" --name SmolLM2-135M-Instruct --csv results/accuracy/accuracy.csv
	@$< docs docs/accuracy.md
