target_compile_definitions(test_faults_onnx PRIVATE MODELS="${PROJECT_BINARY_DIR}/tests/onnx/models/")
set_property(TEST faults_onnx APPEND PROPERTY FIXTURES_REQUIRED onnx_models)
target_sources(test_faults_onnx PRIVATE one_step_compiler.c)
target_link_options(test_faults_onnx PRIVATE LINKER:--wrap=wf_plan_create)
