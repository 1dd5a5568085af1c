foreach(name errors plans)
    weft_test(${name} SOURCES test_${name}.c LINK test_support)
endforeach()

foreach(name device interop programs custom fusion random sizes tiles training flash precision tuner
        threads vulkan)
    weft_test(${name} SOURCES test_${name}.c LINK test_support)
    weft_on_device(${name})
endforeach()

foreach(name fusion sizes)
    add_test(NAME ${name}_baseline COMMAND test_${name})
    weft_on_device(${name}_baseline ENVIRONMENT WEFT_BASELINE=1)
endforeach()
foreach(name device programs custom threads precision)
    add_test(NAME ${name}_webgpu COMMAND test_${name})
    weft_on_device(${name}_webgpu ENVIRONMENT WEFT_BACKEND=webgpu)
endforeach()
weft_validated(vulkan programs training)
weft_tier(full flash precision tiles sizes_baseline SANITIZED)
weft_tier(full precision_webgpu)
weft_slow(flash)

target_link_libraries(test_threads PRIVATE pthread)
