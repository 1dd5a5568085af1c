weft_test(cpu_backend SOURCES test_backend.c LINK test_support)
weft_on_device(cpu_backend)

# on_cpu(<name> <program> [<argument>...]) runs another folder's test on the CPU backend.
function(on_cpu name program)
    add_test(NAME cpu_${name} COMMAND test_${program} ${ARGN})
    set_tests_properties(cpu_${name} PROPERTIES
        ENVIRONMENT "WEFT_BACKEND=cpu;WEFT_THREADS=3;OPENBLAS_NUM_THREADS=1")
endfunction()

on_cpu(ops ops)
on_cpu(ops_avx2 ops avx2)
on_cpu(ops_baseline ops baseline)
on_cpu(blas_double blas_openblas double)
foreach(name accuracy blas_openblas extreme_rows frozen fusion hard_values image ocr_page random)
    on_cpu(${name} ${name})
endforeach()

# The backend again under ThreadSanitizer, with the baseline's instructions. Its objects take the
# place of those in the archive.
if(NOT WEFT_SANITIZE)
    set(src ${PROJECT_SOURCE_DIR}/src)
    file(GLOB_RECURSE backend CONFIGURE_DEPENDS ${src}/cpu/*.c ${src}/device/cpu/*.c)
    add_library(cpu_with_race_checks OBJECT ${backend} ${src}/device/threads.c)
    target_link_libraries(cpu_with_race_checks PUBLIC weft_settings)
    target_compile_options(cpu_with_race_checks PRIVATE -O1 -fsanitize=thread)
    target_link_options(cpu_with_race_checks INTERFACE -fsanitize=thread)
    weft_test(cpu_races SOURCES test_backend.c LINK cpu_with_race_checks test_support)
    set_tests_properties(cpu_races PROPERTIES ENVIRONMENT CMOCKA_TEST_FILTER=threads_*)
endif()
