# The tests of the wheel, on an install from this repository's last commit. It compiles everything.
.PHONY: test-pip
test-pip: $(PEERS_READY)
	cd tests/python && WEFT_TEST_PACKAGE="git+file://$(CURDIR)" "$(PEERS)/bin/python" -m pytest -q \
	    test_wheel.py published_uses.py -k 'not wheel_itself'
