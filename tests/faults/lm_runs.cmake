target_link_libraries(test_faults_lm_runs PRIVATE test_lm_faults test_device_faults)
foreach(function weft_trainer_create weft_program_create weft_corpus_open wf_decoder_body)
    target_link_options(test_faults_lm_runs PRIVATE LINKER:--wrap=${function})
endforeach()
