weft_tensor logits, query, key;
