target_compile_definitions(test_faults_ocr PRIVATE TOYS="${PROJECT_BINARY_DIR}/tests/ocr/toys/")
set_property(TEST faults_ocr APPEND PROPERTY FIXTURES_REQUIRED ocr_toys)
target_sources(test_faults_ocr PRIVATE one_step_compiler.c)
target_link_options(test_faults_ocr PRIVATE LINKER:--wrap=wf_plan_create)
