# The programs of check_corpus.py.
.PHONY: dxbc-compare
dxbc-compare:
	@$(MAKE) --no-print-directory build TARGET="weft_command dxbc_pipelines dxbc_compare"
