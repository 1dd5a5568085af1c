weft_model *model;
