# Installs each set of dependencies when a target first names its stamp.

# A stamp is named after the contents of its list of packages, so an edit installs again.
stamp = $(1)/.ready-$(firstword $(shell cksum < $(2)))
TOOLS_READY := $(call stamp,.deps/build,environment.yml)
PEERS_READY := $(call stamp,.deps/test,environment-test.yml)
DAWN_READY := $(call stamp,tests/dawn/node_modules,tests/dawn/package.json)
BLAS_READY := $(call stamp,.deps/blas,tests/blas/environment.yml)
WEB_READY := $(call stamp,.deps/web,js/environment.yml)
JS_READY := $(call stamp,js/node_modules,js/package.json)
MPI_READY := $(call stamp,.deps/mpi,tests/mpi/environment.yml)
ONNX_READY := $(call stamp,.deps/onnx,tests/onnx/environment.yml)
ONNX_MODELS := $(call stamp,.deps/onnx-models,tests/onnx/get_models.py)
OCR_READY := $(call stamp,.deps/ocr,tests/ocr/requirements.txt)
BENCH_READY := $(call stamp,bench/peers/node_modules,bench/peers/package.json)
NETLIB := .deps/netlib/xscblat1

$(TOOLS_READY): PACKAGES := environment.yml
$(PEERS_READY): PACKAGES := environment-test.yml
$(BLAS_READY): PACKAGES := tests/blas/environment.yml
$(ONNX_READY): PACKAGES := tests/onnx/environment.yml
$(WEB_READY): PACKAGES := js/environment.yml
$(MPI_READY): PACKAGES := tests/mpi/environment.yml
$(TOOLS_READY) $(PEERS_READY) $(BLAS_READY) $(ONNX_READY) $(WEB_READY) $(MPI_READY):
	scripts/setup.sh $(PACKAGES) "$(CURDIR)/$(@D)"
	touch $@

$(ONNX_MODELS): | $(PEERS_READY)
	PATH="$(PEERS)/bin:$$PATH" python tests/onnx/get_models.py $(@D)
	touch $@

$(BENCH_READY): | $(PEERS_READY)
	cd bench/peers && PATH="$(PEERS)/bin:$$PATH" npm install --no-audit --no-fund
	touch $@

$(JS_READY): | $(WEB_READY)
	cd js && PATH="$(CURDIR)/.deps/web/bin:$$PATH" npm install --no-audit --no-fund
	touch $@

$(OCR_READY): | $(PEERS_READY)
	"$(PEERS)/bin/python" -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --no-deps -r tests/ocr/requirements.txt
	touch $@

# If they cannot be had, their tests say so.
$(NETLIB):
	-scripts/get_netlib_testers.sh "$(CURDIR)/$(@D)"

$(DAWN_READY): | $(PEERS_READY)
	cd tests/dawn && PATH="$(PEERS)/bin:$$PATH" npm install --no-audit --no-fund
	touch $@
