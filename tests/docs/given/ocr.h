weft_device *device;
uint8_t *bytes;
