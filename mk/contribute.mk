# A card owner's measurements, and taking them into results/.
.PHONY: contribute accept

# What the first card needs, by the first number of its compute capability. AMD's have none.
card_family = $(basename $(firstword $(compute_capabilities)))
card_arch = $(subst .,,$(firstword $(compute_capabilities)))a
only.8 = MODEL_CXX= CUDA_ARCHS=80 LEFT_OUT='$(shell grep -l '^.. Built for sm_90a\.' variants/*/hopper/*.cu)'
only.9 = MODEL_CXX= CUDA_ARCHS=90a
only.10 = CUDA_ARCHS=80 BLACKWELL_ARCHS=$(card_arch) HIP_CLANG= \
    LEFT_OUT='$(wildcard variants/*/hopper/* variants/*/cdna4/*)'
only.12 = $(only.10)
only. = $(if $(wildcard /dev/kfd),NVCC= LEFT_OUT='$(wildcard variants/*/blackwell/*)')
for_this_card = $(or $(only.$(card_family)),$(error there is no card here that fp4lab serves; \
    CONTRIBUTING.md lists them))

## contribute: check, tune and time this machine's card for TIME_LIMIT seconds, into one archive
contribute:
	@$(if $(FP4LAB),,$(MAKE) all BUILD=$(BUILD)/contribute $(for_this_card))
	@FP4LAB=$(call quote,$(or $(FP4LAB),$(BUILD)/contribute/fp4lab)) sh experiments/contribute.sh $(BUILD)

## accept: take ARCHIVE, which 'make contribute' wrote, into results/
accept: $(BUILD)/fp4lab
	@FP4LAB=$< sh experiments/accept.sh $(call quote,$(ARCHIVE))
