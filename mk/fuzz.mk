# libFuzzer on each tests/fuzz/fuzz_KIND.c, with ASan and UBSan, from tests/files/samples/*.KIND.
FUZZ_CC ?= clang-14
FUZZ_FLAGS ?= -max_total_time=60
FUZZED = $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SOURCES = tests/fuzz/exercise.c $(call find,experiments/tensors) \
    $(addprefix support/,status.c pool.c mapping.c) $(addprefix reference/,matrix.c layouts.c)

.PHONY: fuzz fuzz-short $(FUZZED:%=fuzz-%)

# Only the code that sees a file's bytes is instrumented. The archive supplies the rest.
$(BUILD)/fuzz/%.c.o: %.c $(BUILD)/flags/c
	@mkdir -p $(@D)
	$(call say,CC,$< for fuzzing) $(FUZZ_CC) $(FP4_CFLAGS) $(CPPFLAGS) -O1 -g1 $(SANITIZE) \
	    -fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@
-include $(FUZZ_SOURCES:%=$(BUILD)/fuzz/%.d)

$(FUZZED:%=$(BUILD)/fuzz/%): $(BUILD)/fuzz/%: $(BUILD)/fuzz/tests/fuzz/fuzz_%.c.o \
    $(FUZZ_SOURCES:%=$(BUILD)/fuzz/%.o) $(BUILD)/libfp4lab.a
	$(call say,LINK,$@) $(FUZZ_CC) $(SANITIZE) -fsanitize=fuzzer $^ $(FP4_LDLIBS) -o $@

## fuzz: fuzz the .npy, safetensors and GGUF parsers for a minute each; needs clang
fuzz: $(FUZZED:%=fuzz-%)

## fuzz-short: the same for a fixed seed and a few seconds, as CI does
fuzz-short: FUZZ_FLAGS = -seed=1 -runs=100000
fuzz-short: fuzz

$(FUZZED:%=fuzz-%): fuzz-%: $(BUILD)/fuzz/%
	@mkdir -p $<.corpus && cp $(wildcard tests/files/samples/*.$* tests/files/samples/*/*.$*) $<.corpus
	$(call say,FUZZ,$*) $< $(FUZZ_FLAGS) -max_len=8192 -timeout=10 -dict=tests/fuzz/words.dict \
	    -artifact_prefix=$<- $<.corpus >$<.log 2>&1 || { tail -n 60 $<.log; exit 1; }
	@echo "$*: $$(tail -n 1 $<.log)"
