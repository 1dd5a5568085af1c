weft_model *model;
float xs[256], ys[256];
