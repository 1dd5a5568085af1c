weft_test(image SOURCES test_image.c LINK test_support)
weft_on_device(image)
