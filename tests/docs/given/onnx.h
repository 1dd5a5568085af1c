weft_device *device;
weft_graph *graph;
weft_onnx *onnx;
float *pixels;
size_t size;
