# Which sources there are, and the toolchain that each folder needs.

# The folders with one of these names: those of a target's kernels, variants and tests.
named = $(wildcard $(foreach name,$1,kernels/$(name) variants/*/$(name) tests/*/$(name)))

# C and CUDA that need the CUDA toolkit.
folders.cuda := $(call named,cuda hopper)
# Compiled by g++ for a host model, and by the card's compiler too where there is one.
folders.cdna4 := $(call named,cdna4)
folders.blackwell := $(call named,blackwell)
# The parts of the blackwell target that only a card runs, which need nvcc 12.8.
folders.blackwell_card := kernels/blackwell/card tests/kernels/blackwell/card \
    tests/plugins/blackwell/card
# Programs of their own, which a fragment of mk/ builds.
folders.standalone := experiments/studies/benchmarks tests/fuzz tests/plugins tests/release

# $(call within,KINDS,FILES) and its complement.
patterns = $(foreach kind,$1,$(addsuffix /%,$(folders.$(kind))))
within = $(filter $(call patterns,$1),$2)
outside = $(filter-out $(call patterns,$1),$2)

UNAVAILABLE := $(if $(filter hopper,$(TARGETS)),,cuda) $(if $(MODEL_CXX),,cdna4 blackwell) \
    $(if $(BLACKWELL_CARD),,blackwell_card)
find = $(sort $(shell find $1 -name '*.c' -o -name '*.cu' -o -name '*.hip'))
# LEFT_OUT names the files of variants that the build is to do without.
sources = $(filter-out $(LEFT_OUT),$(call outside,standalone $(UNAVAILABLE),$(call find,$1)))

VARIANTS := $(call sources,$(wildcard variants/*/*/))
COMMAND := $(wildcard experiments/cli/*.c)
LIBRARY := $(filter-out $(COMMAND) $(if $(MODEL_CXX),,kernels/model/%),$(call \
    sources,support reference kernels variants experiments))
TESTS := $(call sources,tests)

# A .cu file that needs certain cards says so in a line "// Built for sm_90a.", or with several.
# $(call architectures,FILE,DEFAULT)
architectures = $(or $(shell sed -n '/^.. Built for sm_/{s/[^0-9]*//;s/sm_//g;s/\.$$//p;}' $1),$2)
