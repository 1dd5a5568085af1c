/* How recipes and flags spell the values of weft_optimizer and of weft_lm_schedule. */
#ifndef WF_BASE_TRAINING_NAMES_H
#define WF_BASE_TRAINING_NAMES_H

#define WF_OPTIMIZER_NAMES {"adamw", "adam", "sgd", "muon"}
#define WF_SCHEDULE_NAMES {"cosine", "linear", "constant", "wsd", "milestones"}

#endif
