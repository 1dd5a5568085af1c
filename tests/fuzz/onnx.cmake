if(WEFT_LIBFUZZER)
    target_sources(fuzz_onnx PRIVATE mutate_onnx.c)
endif()
