weft_device *device;
weft_buffer *a, *b, *c, *sums;
int64_t m, n, k;
