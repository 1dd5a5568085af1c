# The Python package. `make wheel` leaves it working in python/ too, where most tests import it.
weft_made(wheel ${PROJECT_SOURCE_DIR} wheel BUILD=${PROJECT_BINARY_DIR} PYTHON=${WEFT_TEST_PYTHON})
set_property(TEST make_wheel PROPERTY RESOURCE_LOCK ninja) # as make_dist does, it runs Ninja here
weft_pytest(python_api . --ignore test_wheel.py)
weft_pytest(python_wheel test_wheel.py)
weft_tier(full python_api python_wheel NEEDS wheel)
weft_pytest(python_published published_uses.py)
weft_tier(published python_published NEEDS wheel)
set_property(TEST python_api APPEND PROPERTY ENVIRONMENT ASSEMBLE=$<TARGET_FILE:dxbc_assemble>)
