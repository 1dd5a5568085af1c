weft_device *device;
