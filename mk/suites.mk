# The assembler includes the built-in suites, so the compiler's dependency files miss them.
$(BUILD)/experiments/suites/builtin.c.o: $(wildcard experiments/suites/*.txt)
