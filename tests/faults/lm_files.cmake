add_library(test_lm_faults OBJECT disk_faults.c lm_support.c)
target_link_libraries(test_lm_faults PUBLIC test_support)
foreach(call mkdir mkstemp fopen fwrite write fflush fsync fclose rename)
    target_link_options(test_lm_faults INTERFACE LINKER:--wrap=${call})
endforeach()

find_package(Threads REQUIRED)
target_link_libraries(test_faults_lm_files PRIVATE test_lm_faults Threads::Threads)
