# weft train as the ranks of an MPI job. Lint does not see that build, so its file is linted here.
.PHONY: test-mpi
test-mpi: mpi $(PEERS_READY)
	WEFT=build-mpi/weft "$(PEERS)/bin/python" -m pytest -q -s tests/command/ranks.py
	"$(PEERS)/bin/clang-tidy" --quiet -p build-mpi cli/train/ranks.c
