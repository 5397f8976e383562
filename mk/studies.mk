# The programs in experiments/studies/benchmarks, and the measurements that stand alone.
.PHONY: studies quantizer-speed record-steps record-copies tokens

STUDIES = $(wildcard experiments/studies/benchmarks/*.c \
    $(if $(filter hopper,$(TARGETS)),experiments/studies/benchmarks/*.cu))
program_of = $(BUILD)/benchmarks/$(basename $(notdir $1))
$(foreach source,$(STUDIES),$(eval $(call program_of,$(source)): $(call objects,$(source))))
$(foreach source,$(STUDIES),$(call program_of,$(source))): $(BUILD)/libfp4lab.a
	$(call say,LINK,$@) mkdir -p $(@D) && \
	    $(CC) $(LDFLAGS) $(filter %.o,$^) $(filter %.a,$^) $(LDLIBS) $(FP4_LDLIBS) -o $@
-include $(patsubst %.o,%.d,$(call objects,$(STUDIES)))

## studies: build the programs in experiments/studies/benchmarks
studies: $(foreach source,$(STUDIES),$(call program_of,$(source)))

## quantizer-speed: time each recipe on one core; GGML=libggml-base.so and TORCHAO=python add peers
quantizer-speed: $(BUILD)/benchmarks/quantize
	@$< $(if $(GGML),$(call quote,$(GGML)))
	@$(if $(TORCHAO),$(call quote,$(TORCHAO)) experiments/studies/benchmarks/quantize_torchao.py)

## record-steps: record a Hopper card's sums at the ends of f32's range, into build/hopper-steps
record-steps: $(BUILD)/benchmarks/record_tensor_core
	@$< $(BUILD)/hopper-steps

## record-copies: record what a card's TMA and mbarriers do, into build/copy-engine.npy
record-copies: $(BUILD)/tests/run
	@FP4LAB_RECORD_COPIES=$(BUILD)/copy-engine.npy $< --filter 'blackwell_copies/*on_a_card*'

## tokens: time the Hopper kernels and cuBLAS from 1 to 4096 tokens, into results/
tokens: $(BUILD)/fp4lab
	@FP4LAB=$< sh experiments/measure.sh --only tokens hopper
