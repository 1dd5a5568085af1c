add_executable(print_kernels print_kernels.c)
target_link_libraries(print_kernels PRIVATE op_cases test_support)

weft_test(large_gpus SOURCES test_large_gpus.c LINK test_support wgsl_validate)
weft_on_device(large_gpus)

weft_test(storage_kernels SOURCES test_storage.c LINK test_support)
weft_on_device(storage_kernels)

weft_test(unusual_driver SOURCES test_unusual_driver.c LINK test_support)
target_link_options(test_unusual_driver PRIVATE LINKER:--wrap=wf_backend_compile)
weft_on_device(unusual_driver)
