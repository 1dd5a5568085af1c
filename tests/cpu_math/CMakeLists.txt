weft_test(cpu_math SOURCES test_math.c products.c convolutions.c attention.c LINK weft_static)
weft_test(pool SOURCES test_pool.c LINK weft_static)
weft_test(host_limits SOURCES test_host_limits.c LINK weft_static)
target_link_options(test_host_limits PRIVATE LINKER:--wrap=fopen)

# The pool again under ThreadSanitizer, which cannot be joined with AddressSanitizer.
if(NOT WEFT_SANITIZE)
    weft_test(pool_races SOURCES test_pool.c ${PROJECT_SOURCE_DIR}/src/device/threads.c
        ${PROJECT_SOURCE_DIR}/src/device/native/host_limits.c LINK Threads::Threads)
    target_compile_options(test_pool_races PRIVATE -fsanitize=thread -DWITHOUT_FORK)
    target_link_options(test_pool_races PRIVATE -fsanitize=thread)

    # So too the whole backend, whose objects here come before those of the archive.
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cpu/*.c)
    add_library(watched_cpu OBJECT EXCLUDE_FROM_ALL ${sources}
        ${PROJECT_SOURCE_DIR}/src/device/threads.c)
    target_link_libraries(watched_cpu PUBLIC weft_static)
    target_compile_definitions(watched_cpu PRIVATE WEFT_NO_CALL_SITES)
    target_compile_options(watched_cpu PRIVATE -fsanitize=thread -O1)
    target_link_options(watched_cpu INTERFACE -fsanitize=thread)
    get_target_property(sources test_cpu_math SOURCES)
    weft_test(cpu_math_races SOURCES ${sources} LINK watched_cpu)
    weft_test(ops_races SOURCES ../ops/test_ops.c ../ops/record.c LINK watched_cpu op_cases)
    foreach(name cpu_math_races ops_races)
        set_property(TARGET test_${name} PROPERTY EXCLUDE_FROM_ALL ON)
        add_dependencies(full_programs test_${name})
        set_property(TEST ${name} PROPERTY ENVIRONMENT WEFT_BACKEND=cpu WEFT_THREADS=3)
        weft_tier(full ${name})
    endforeach()
endif()
