weft_device *device;
weft_model *model;
weft_graph *graph;
weft_program *program;
weft_trainer *trainer;
weft_train_report report;
weft_safetensors *file;
weft_tensor x, loss;
float features[8][4], chances[8][3], batch[8][4];
