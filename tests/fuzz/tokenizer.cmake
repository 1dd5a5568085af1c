if(WEFT_LIBFUZZER)
    target_sources(fuzz_tokenizer PRIVATE json_mutator.c)
    target_include_directories(fuzz_tokenizer SYSTEM PRIVATE ${JANSSON_INCLUDE})
endif()
