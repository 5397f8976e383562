.PHONY: record-steps

## record-steps: record a Hopper card's sums at the ends of f32's range, into build/hopper-steps
record-steps: $(BUILD)/benchmarks/record_tensor_core
	@$< $(BUILD)/hopper-steps

RECORDER = $(call objects,benchmarks/record_tensor_core.cu)
$(BUILD)/benchmarks/record_tensor_core: $(RECORDER) $(BUILD)/libfp4lab.a
	$(call say,LINK,$@) $(CC) $(LDFLAGS) $^ $(LDLIBS) $(FP4_LDLIBS) -o $@

-include $(RECORDER:.o=.d)
