if(WEFT_LIBFUZZER)
    target_sources(fuzz_config PRIVATE json_mutator.c)
    target_include_directories(fuzz_config SYSTEM PRIVATE ${JANSSON_INCLUDE})
endif()
