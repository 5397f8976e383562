BUILD ?= build
NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
CFLAGS ?= -O2
FP4_CFLAGS = -std=c11 -D_GNU_SOURCE -I. -pthread -fPIC -ffp-contract=off -MMD -MP \
    -Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla -Werror
FP4_NVCCFLAGS = -std=c++20 -O3 -I. -fmad=false -MMD -MP -Werror all-warnings \
    -gencode arch=compute_90a,code=sm_90a \
    -Xcompiler -fPIC,-ffp-contract=off,-fno-exceptions,-fno-threadsafe-statics,-Wall,-Werror
LDLIBS += -pthread -lm -ldl

TARGETS := $(if $(wildcard kernels/cpu/*.c),cpu)
ifneq ($(and $(NVCC),$(wildcard kernels/hopper/*.cu)),)
TARGETS += hopper
LDLIBS += -L$(dir $(realpath $(NVCC)))../lib64 -lcudart_static -lrt
endif

find = $(sort $(shell find $1 -name '*.c' -o -name '*.cu'))
objects = $(patsubst %,$(BUILD)/%.o,$1)
symbol = fp4_$(subst -,_,$(subst /,_,$(basename $(1:variants/%=%))))

VARIANTS := $(sort $(foreach t,$(TARGETS),$(wildcard variants/*/$t/*.c variants/*/$t/*.cu)))
COMMAND := $(wildcard experiments/cli/*.c)
LIBRARY := $(call find,reference) $(wildcard kernels/*.c variants/*.c) $(VARIANTS) \
    $(foreach t,$(TARGETS),$(call find,kernels/$t)) \
    $(filter-out $(COMMAND),$(call find,experiments))
TESTS := $(call find,tests)

$(BUILD)/fp4lab: $(call objects,$(COMMAND)) $(BUILD)/commands.o $(BUILD)/libfp4lab.a
	$(CC) $(LDFLAGS) $^ $(LDLIBS) -o $@
$(BUILD)/tests/run: $(call objects,$(TESTS)) $(BUILD)/libfp4lab.a
	$(CC) $(LDFLAGS) $^ -lcriterion -lmpfr -lgmp $(LDLIBS) -o $@
$(BUILD)/libfp4lab.a: $(call objects,$(LIBRARY)) $(BUILD)/registry.o $(BUILD)/stamp.o
	rm -f $@ && $(AR) rcs $@ $^

$(call objects,$(VARIANTS)): DEFINES = -DFP4_VARIANT_SYMBOL=$(call symbol,$<)
$(BUILD)/%.c.o: %.c
	@mkdir -p $(@D)
	$(CC) $(FP4_CFLAGS) $(CFLAGS) $(DEFINES) -c $< -o $@
$(BUILD)/%.cu.o: %.cu
	@mkdir -p $(@D)
	$(NVCC) $(FP4_NVCCFLAGS) $(DEFINES) -c $< -o $@
$(BUILD)/%.o: $(BUILD)/%.c
	$(CC) $(FP4_CFLAGS) $(CFLAGS) -c $< -o $@

replace = { cmp -s $@.new $@ && rm $@.new || mv $@.new $@; }
$(BUILD)/registry.c: FORCE
	@mkdir -p $(@D) && { echo '#include "variants/registry.h"'; \
	  sh mk/list.sh fp4_variant fp4_variants $(foreach v,$(VARIANTS),$(call symbol,$v)); \
	  sh mk/list.sh fp4_runtime fp4_runtimes $(TARGETS:%=fp4_%_runtime); } >$@.new && $(replace)
$(BUILD)/commands.c: FORCE
	@mkdir -p $(@D) && { echo '#include "experiments/cli/command.h"'; \
	  sh mk/list.sh fp4_command fp4_commands \
	    $(patsubst experiments/cli/%.c,fp4_%,$(sort $(wildcard experiments/cli/cmd_*.c))); } >$@.new && $(replace)
$(BUILD)/stamp.c: FORCE
	@mkdir -p $(@D) && { echo '#include "experiments/results/stamp.h"'; \
	  echo "const char *fp4_build_commit(void) { return \"$$(sh mk/stamp.sh)\"; }"; \
	  echo 'const char *fp4_build_version(void) { return "0.1.0"; }'; } >$@.new && $(replace)

test: $(BUILD)/tests/run $(BUILD)/fp4lab
	$(BUILD)/tests/run

include $(wildcard mk/*.mk)

.PHONY: test FORCE
-include $(patsubst %.o,%.d,$(call objects,$(LIBRARY) $(COMMAND) $(TESTS)))
