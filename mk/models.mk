# The studies of whole models. Neither is part of CI.
.PHONY: model-quality model-speed

MODEL_TEXT = $(BUILD)/models/devil.txt
model_study = FP4LAB_NATIVE=$(call quote,$(abspath $(NATIVE))) \
    PYTHONPATH=$(call quote,$(CURDIR)/python:$(CURDIR)/examples/peers) \
    $(PYTHON) -B experiments/studies/models/$1.py --csv results/models/$1.csv

# Ambrose Bierce's, in the public domain, from its preface on. Installing it would bring a server.
$(MODEL_TEXT):
	$(call say,APT,dict-devil) mkdir -p $(@D) && cd $(@D) && apt-get -qq download dict-devil && \
	    dpkg-deb -x dict-devil_*.deb . && rm dict-devil_*.deb
	@gzip -dc $(@D)/usr/share/dictd/devil.dict.dz | sed '1,/^ *PREFACE$$/d' >$@.part && mv $@.part $@

## model-quality: SmolLM2's perplexity under each recipe, into results/models; downloads the model
model-quality: python $(PYTHON_READY) $(MODEL_TEXT)
	@$(call model_study,quality) $(MODEL_TEXT) --title "The Devil's Dictionary"

## model-speed: time gpt-oss-20b, into results/models; needs 60 GB of GPU and humming-kernels
model-speed: python $(PYTHON_READY)
	@$(call model_study,speed)
