.PHONY: record-steps record-copies

## record-steps: record a Hopper card's sums at the ends of f32's range, into build/hopper-steps
record-steps: $(BUILD)/benchmarks/record_tensor_core
	@$< $(BUILD)/hopper-steps

RECORDER = $(call objects,benchmarks/record_tensor_core.cu)
$(BUILD)/benchmarks/record_tensor_core: $(RECORDER) $(BUILD)/libfp4lab.a
	$(call say,LINK,$@) $(CC) $(LDFLAGS) $^ $(LDLIBS) $(FP4_LDLIBS) -o $@

-include $(RECORDER:.o=.d)

## record-copies: record what a card's copy engine and mbarriers do, into build/copy-engine.npy
record-copies: $(BUILD)/tests/run
	@FP4LAB_RECORD_COPIES=$(BUILD)/copy-engine.npy $< --filter 'blackwell_copies/*on_a_card*'
