# `make test-onnx` runs this on the cases of the onnx package.
add_executable(run_onnx_cases run_cases.c)
target_link_libraries(run_onnx_cases PRIVATE weft_settings weft_static weft_io weft_file)
