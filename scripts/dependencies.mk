# Installs each set of dependencies when a target first names its stamp.

# A stamp is named after the contents of its list of packages, so an edit installs again.
stamp = $(1)/.ready-$(firstword $(shell cksum < $(2)))
TOOLS_READY := $(call stamp,.deps/build,environment.yml)
PEERS_READY := $(call stamp,.deps/test,environment-test.yml)
PUBLISHED_READY := $(call stamp,.deps/published,environment-published.yml)
WEB_READY := $(call stamp,.deps/web,js/environment.yml)
DAWN_READY := $(call stamp,tests/dawn/node_modules,tests/dawn/package.json)
JS_READY := $(call stamp,js/node_modules,js/package.json)
BENCH_READY := $(call stamp,bench/peers/node_modules,bench/peers/package.json)
ONNX_MODELS := $(call stamp,.deps/onnx-models,tests/onnx/get_models.py)
DEPLOYED_MODELS := $(call stamp,.deps/onnx-deployed,tests/onnx/get_deployed_models.py)
NETLIB := .deps/netlib/xblat3z

MPICH := mpich=5.0.2
MPI_READY := .deps/mpi/.ready-$(subst =,-,$(MPICH))
OPEN_MPI := openmpi=5.0.11
OPEN_MPI_READY := .deps/open-mpi/.ready-$(subst =,-,$(OPEN_MPI))
# The programs that read and write PDF files. Weft runs them, so no build or archive holds them.
PDF_PROGRAMS := poppler=26.09.0 qpdf=12.3.2
PDF_READY := .deps/pdf/.ready-$(firstword $(shell echo $(PDF_PROGRAMS) | cksum))
FIREFOX := firefox=157.0 geckodriver=0.37.1
FIREFOX_READY := .deps/firefox/.ready-$(firstword $(shell echo $(FIREFOX) | cksum))
# It goes beside the Vulkan loader, which finds it there.
MESA := mesa-lavapipe=26.2.3
LAVAPIPE_READY := $(TOOLS_READY)-$(subst =,-,$(MESA))
# It reads Parquet, and goes beside Weft's other libraries.
DUCKDB := libduckdb=1.5.1
PARQUET_READY := $(TOOLS_READY)-$(subst =,-,$(DUCKDB))

$(TOOLS_READY): PACKAGES := environment.yml
$(PEERS_READY): PACKAGES := environment-test.yml
$(PUBLISHED_READY): PACKAGES := environment-published.yml
$(WEB_READY): PACKAGES := js/environment.yml
$(MPI_READY): PACKAGES := $(MPICH)
$(OPEN_MPI_READY): PACKAGES := $(OPEN_MPI)
$(FIREFOX_READY): PACKAGES := $(FIREFOX)
$(PDF_READY): PACKAGES := $(PDF_PROGRAMS)
$(LAVAPIPE_READY): PACKAGES := environment.yml $(MESA)
$(PARQUET_READY): PACKAGES := environment.yml $(DUCKDB)
$(LAVAPIPE_READY) $(PARQUET_READY): | $(TOOLS_READY)
$(TOOLS_READY) $(PEERS_READY) $(PUBLISHED_READY) $(WEB_READY) $(MPI_READY) $(PDF_READY) \
    $(OPEN_MPI_READY) $(FIREFOX_READY) $(LAVAPIPE_READY) $(PARQUET_READY):
	scripts/setup.sh "$(CURDIR)/$(@D)" $(PACKAGES)
	touch $@

$(ONNX_MODELS): | $(PEERS_READY)
	PATH="$(PEERS)/bin:$$PATH" python tests/onnx/get_models.py $(@D)
	touch $@

$(DEPLOYED_MODELS): | $(ONNX_MODELS)
	PATH="$(PEERS)/bin:$$PATH" TQDM_DISABLE=1 python tests/onnx/get_deployed_models.py $(@D) \
	    .deps/onnx-models/minilm.onnx
	touch $@

$(BENCH_READY): | $(PEERS_READY)
	cd bench/peers && PATH="$(PEERS)/bin:$$PATH" npm install --no-audit --no-fund
	touch $@

$(JS_READY): | $(WEB_READY)
	cd js && PATH="$(CURDIR)/.deps/web/bin:$$PATH" npm install --no-audit --no-fund
	touch $@

# If they cannot be had, their tests say so.
$(NETLIB):
	-scripts/get_netlib_testers.sh "$(CURDIR)/$(@D)"

$(DAWN_READY): | $(PEERS_READY)
	cd tests/dawn && PATH="$(PEERS)/bin:$$PATH" npm install --no-audit --no-fund
	touch $@
