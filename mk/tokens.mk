# mxfp4-mm's auto, by its rule alone, from one token to 4096.
.PHONY: tokens tokens-plots

TOKENS = results/tokens/hopper.csv

## tokens: time mxfp4-mm/hopper/auto and its peers over M, and redraw plots/tokens-*.svg
tokens: $(BUILD)/fp4lab
	@$< bench --variant 'mxfp4-mm/hopper/auto,mxfp4-mm/hopper/peer*' \
	    --suite benchmarks/tokens.txt --config table=0 --csv $(TOKENS)
	@$(MAKE) tokens-plots

tokens-plots: $(BUILD)/fp4lab
	@for shape in 5760x2880 8192x8192; do \
	    $< plot $(TOKENS) --x m --series step --where n=$${shape%x*} -o $(BUILD)/tokens-$$shape.svg && \
	    cp $(BUILD)/tokens-$$shape.svg plots/ || exit; \
	done
