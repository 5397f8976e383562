# 'make help' lists the goals, and docs/building.md the variables.
VERSION = 0.1.0
BUILD ?= build

.DEFAULT_GOAL := all
MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL)$(filter -j%,$(MAKEFLAGS)),0)
MAKEFLAGS += -j$(shell nproc 2>/dev/null || echo 1)
endif

# make looks for tools and files before it runs anything, so a goal that follows 'setup' or 'clean'
# gets a make of its own.
ifneq ($(and $(filter setup clean,$(MAKECMDGOALS)),$(word 2,$(MAKECMDGOALS))),)

.PHONY: in-order $(MAKECMDGOALS)
$(sort $(MAKECMDGOALS)): in-order ; @:
in-order:
	@$(foreach goal,$(MAKECMDGOALS),$(MAKE) $(goal) ALL_GOALS='$(MAKECMDGOALS)' &&) :

else

# core/ finds the tools and sources, and builds them. Each other fragment adds a target or some goals.
include mk/core/tools.mk mk/core/sources.mk mk/core/build.mk mk/core/goals.mk mk/core/lint.mk
include $(wildcard mk/targets/*.mk mk/*.mk)

endif
