weft_device *device;
weft_graph *graph;
weft_onnx *onnx;
weft_onnx_session *session;
float *pixels;
size_t size;
