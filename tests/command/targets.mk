# The tests of MPI on both implementations. The full tier runs them on MPICH alone.
.PHONY: test-mpi

# $(call test_ranks,NAME) builds the command with the MPI in .deps/NAME, and runs them on it.
define test_ranks
+@$(MAKE) --no-print-directory mpi MPI_BUILD=$(BUILD)-for-$(1) \
    MPICC="$(CURDIR)/.deps/$(1)/bin/mpicc"
WEFT="$(abspath $(BUILD)-for-$(1))/weft" MPIRUN="$(CURDIR)/.deps/$(1)/bin/mpirun" \
    "$(PEERS)/bin/python" -m pytest -q tests/command/ranks.py
endef

test-mpi: $(PEERS_READY) $(MPI_READY) $(OPEN_MPI_READY)
	$(call test_ranks,mpi)
	$(call test_ranks,open-mpi)
