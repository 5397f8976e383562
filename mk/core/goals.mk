# What people ask make for. 'make help' prints the comments that start with two hashes.
.PHONY: all setup demo test sanitize check-clang clean help

## all: build/fp4lab, for every target that has a compiler
all: $(BUILD)/fp4lab

## setup: install what the goals after it need, as in 'make setup test'
setup:
	@CC=$(call quote,$(CC)) sh mk/setup.sh $(filter-out setup clean,$(ALL_GOALS))

## demo: check the CPU variants against the reference, and diagnose a broken one; needs only cc
demo: $(BUILD)/fp4lab $(BUILD)/tests/plugins/broken-example.so
	$(BUILD)/fp4lab check --variant 'mxfp4-mm/cpu/*' --suite contest --data contest
	$(BUILD)/fp4lab check --variant 'nvfp4-dual/cpu/*' --shape 64x512x1024 --data narrow
	@printf '\nThe next kernel, examples/broken_plugin.c, is wrong on purpose.\n'
	$(BUILD)/fp4lab check --plugin $(lastword $^) --variant '*/broken' --shape 32x256x512 \
	    --data contest; test $$? = 1

## test: run the tests; TESTFLAGS="--filter 'results/*'" runs some
test: $(BUILD)/tests/run $(BUILD)/fp4lab
	@FP4LAB=$(BUILD)/fp4lab $(BUILD)/tests/run --tap=$(BUILD)/tests/last.tap $(TESTFLAGS); \
	status=$$?; sh mk/skipped.sh $(BUILD)/tests/last.tap; exit $$status

# Criterion exits 0 after a leak unless the sanitizer aborts, and the CUDA driver maps memory in
# ASan's shadow gap. Sanitizers cannot see into the CUDA objects, so those are shared.
SANITIZE = -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
## sanitize: run the tests under ASan and UBSan
sanitize:
	@ASAN_OPTIONS=abort_on_error=1:protect_shadow_gap=0:allocator_may_return_null=1 \
	UBSAN_OPTIONS=abort_on_error=1:print_stacktrace=1 \
	$(MAKE) test BUILD=$(BUILD)/sanitize CUDA_BUILD=$(CUDA_BUILD) LDFLAGS='$(SANITIZE)' \
	    CFLAGS='-O1 -g -fno-omit-frame-pointer $(SANITIZE)'

## check-clang: build the command with clang too, which warns of other things than gcc
check-clang:
	@$(MAKE) BUILD=$(BUILD)/clang CC=clang-14 NVCC= CFLAGS=-O1 WERROR=-Werror

## clean: remove build/
clean:
	rm -rf $(BUILD)

## help: this list
help:
	@sed -n 's/^## \([a-z-]*\): /\1:/p' $(MAKEFILE_LIST) | \
	    awk -F: '{ printf "  make %-11s %s\n", $$1, substr($$0, length($$1) + 2) }'
