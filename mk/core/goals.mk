# What people ask make for. 'make help' prints the comments that start with two hashes.
.PHONY: all setup venvs demo test test-c check-long sanitize check-clang clean help

## all: build/fp4lab, for every target that has a compiler
all: $(BUILD)/fp4lab

## setup: install what the goals after it need, as in 'make setup test'
setup:
	@CC=$(call quote,$(CC)) sh mk/scripts/setup.sh $(filter-out setup clean,$(ALL_GOALS))

## venvs: install the Python environments of 'test' and 'lint' now, not when they are first needed
venvs:

## demo: check the CPU variants against the reference, and diagnose a broken one; needs only cc
demo: $(BUILD)/fp4lab $(BUILD)/tests/plugins/broken-example.so
	$(BUILD)/fp4lab check --variant 'mxfp4-mm/cpu/*' --suite contest --data contest
	$(BUILD)/fp4lab check --variant 'nvfp4-dual/cpu/*' --shape 64x512x1024 --data narrow
	@printf '\nThe next kernel, examples/broken_plugin.c, is wrong on purpose.\n'
	$(BUILD)/fp4lab check --plugin $(lastword $^) --variant '*/broken' --shape 32x256x512 \
	    --data contest; test $$? = 1

## test: run the Python tests, then the C tests; TESTFLAGS="--filter 'results/*'" runs some C tests
## test-c: run the C tests alone
test test-c: $(BUILD)/tests/run $(BUILD)/fp4lab
	@FP4LAB=$(BUILD)/fp4lab $(BUILD)/tests/run --tap=$(BUILD)/tests/last.tap $(TESTFLAGS); \
	status=$$?; sh mk/scripts/skipped.sh $(BUILD)/tests/last.tap; exit $$status

## check-long: the long forms of what CI shortens: test, lint, check-install and sanitize
check-long:
	@failed=0; for goal in test lint check-install sanitize; do \
	    $(MAKE) --keep-going $$goal FP4LAB_LONG=1 || failed=1; \
	done; exit $$failed

# Criterion exits 0 after a leak unless the sanitizer aborts, and the CUDA driver maps memory in
# ASan's shadow gap. Sanitizers cannot see into the CUDA objects, so those are shared.
SANITIZE = -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
# The first take minutes under the sanitizers. The others only run a compiler, or repeat what other
# sanitized tests do, and so are left to check-long.
NEVER_SANITIZED = blackwell_ladders/*many_tiles* cdna4_model/*many_tiles*
SELDOM_SANITIZED = cdna4_dialect/does_not_build* accuracy/the_committed_* broken/*100_seeds \
    blackwell_ladders/*configuration* blackwell_planted/any_wrong_bit* quantizers_command/a_run_* \
    contribute/*stand_in* contribute/shows_* moe_diagnose/names_every_* \
    $(addprefix quantizer_faults/,a_kept_* a_tensor_scale_* a_wrong_* codes_* padding_*)
UNSANITIZED = $(strip $(NEVER_SANITIZED) $(if $(FP4LAB_LONG),,$(SELDOM_SANITIZED)))
SANITIZED_TESTS = $(or $(TESTFLAGS),--filter '!($(subst $() ,|,$(UNSANITIZED)))')
## sanitize: run the C tests under ASan and UBSan
sanitize:
	@ASAN_OPTIONS=abort_on_error=1:protect_shadow_gap=0:allocator_may_return_null=1 \
	UBSAN_OPTIONS=abort_on_error=1:print_stacktrace=1 \
	$(MAKE) test-c BUILD=$(BUILD)/sanitize CUDA_BUILD=$(CUDA_BUILD) LDFLAGS='$(SANITIZE)' \
	    CFLAGS='-O1 -g1 -fno-omit-frame-pointer $(SANITIZE)' TESTFLAGS=$(call quote,$(SANITIZED_TESTS))

# This is also the build of a machine that has neither nvcc nor a compiler for gfx950.
## check-clang: build the command with clang too, which warns of other things than gcc
check-clang:
	@$(MAKE) BUILD=$(BUILD)/clang CC=clang-14 NVCC= HIP_CLANG= CFLAGS=-O0 WERROR=-Werror

## clean: remove build/
clean:
	rm -rf $(BUILD)

## help: this list
help:
	@sed -n 's/^## \([a-z-]*\): /\1:/p' $(MAKEFILE_LIST) | \
	    awk -F: '{ printf "  make %-15s %s\n", $$1, substr($$0, length($$1) + 2) }'
