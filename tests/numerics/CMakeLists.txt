foreach(name op_messages op_growth)
    weft_test(${name} SOURCES test_${name}.c LINK test_support)
endforeach()

foreach(name accuracy hard_values op_sizes)
    weft_test(${name} SOURCES test_${name}.c LINK test_support)
    weft_on_device(${name})
endforeach()

foreach(name extreme_rows extreme_attention)
    weft_test(${name} SOURCES test_${name}.c extremes.c LINK test_support)
    weft_on_device(${name})
endforeach()
weft_tier(full extreme_attention)
