file(GLOB sources CONFIGURE_DEPENDS *.c)
weft_test(ops SOURCES ${sources} LINK test_support)
