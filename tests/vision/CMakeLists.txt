foreach(name frozen rewrites)
    weft_test(${name} SOURCES test_${name}.c LINK test_support)
    weft_on_device(${name})
endforeach()
