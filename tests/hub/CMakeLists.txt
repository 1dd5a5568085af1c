# Downloads are tested through the command, in tests/command/test_downloads.py.
weft_test(certificates SOURCES test_certificates.c LINK test_support weft_io weft_file)
