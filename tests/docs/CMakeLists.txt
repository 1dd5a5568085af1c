# The checks of the manual that need no device, and then its commands and programs on tiny files.
weft_pytest(docs .)
weft_pytest(docs_examples run_examples.py)
weft_tier(full docs_examples NEEDS js)

weft_pytest(published_walkthrough published_walkthrough.py)
weft_tier(published published_walkthrough)

# The examples of the first release's manual must go on working.
set(released ${CMAKE_CURRENT_BINARY_DIR}/manual-0.1.0)
file(ARCHIVE_EXTRACT INPUT ${PROJECT_SOURCE_DIR}/tests/compatibility/stored/manual-0.1.0.tar.gz
    DESTINATION ${released})
weft_pytest(docs_released released_programs.py run_examples.py test_examples.py
    -k "released_programs or c_compiles or (run_examples and not of_help)")
weft_tier(full docs_released NEEDS js)
set_property(TEST docs_released APPEND PROPERTY ENVIRONMENT WEFT_TEST_MANUAL=${released})

set_property(TEST docs docs_examples docs_released APPEND PROPERTY
    ENVIRONMENT CC=${CMAKE_C_COMPILER})
weft_unsanitized(docs)
