.PHONY: quantizer-speed

## quantizer-speed: time each recipe on one core; GGML=libggml-base.so and TORCHAO=python add peers
quantizer-speed: $(BUILD)/benchmarks/quantize
	@$< $(if $(GGML),$(call quote,$(GGML)))
	@$(if $(TORCHAO),$(call quote,$(TORCHAO)) benchmarks/quantize_torchao.py)

$(BUILD)/benchmarks/quantize: $(BUILD)/benchmarks/quantize.c.o $(BUILD)/libfp4lab.a
	$(call say,LINK,$@) $(CC) $(LDFLAGS) $^ $(LDLIBS) $(FP4_LDLIBS) -o $@

-include $(BUILD)/benchmarks/quantize.c.d
