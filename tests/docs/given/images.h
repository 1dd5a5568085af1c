weft_tensor x;
bool training;
