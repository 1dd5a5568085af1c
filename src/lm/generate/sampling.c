#include "lm/generate/sampling.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/random.h"

#define LEAST_TEMPERATURE 1e-20
#define MOST_TEMPERATURE 1e15
#define MOST_PENALTY 1e6 /* keeps the logits finite */

/* sampler.wgsl has these too, with their reasons. */
#define LEAST_SCORE (-1e17f)
#define FORBIDDEN (-1e38f)
#define REACH 21.0f

enum {
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
    UNIFORM_BITS = 24
};

/* ---- Options ---- */

static weft_status check_range(const char *name, double value, double least, double most) {
    if (value == 0 || (value >= least && value <= most))
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_ARGUMENT, "%s must be from %g to %g, not %g", name, least, most,
                   value);
}

bool wf_has_penalties(const weft_generate_options *options) {
    return (options->repetition_penalty != 0 && options->repetition_penalty != 1) ||
           options->presence_penalty != 0 || options->frequency_penalty != 0;
}

weft_status wf_check_sampling(const weft_generate_options *options) {
    WF_TRY(check_range("top_p", options->top_p, 0, 1));
    WF_TRY(check_range("min_p", options->min_p, 0, 1));
    WF_TRY(check_range("repetition_penalty", options->repetition_penalty, 1 / MOST_PENALTY,
                       MOST_PENALTY));
    WF_TRY(check_range("presence_penalty", options->presence_penalty, -MOST_PENALTY, MOST_PENALTY));
    WF_TRY(
        check_range("frequency_penalty", options->frequency_penalty, -MOST_PENALTY, MOST_PENALTY));
    if (options->beams > 1 && wf_has_penalties(options))
        return wf_fail(WEFT_ERROR_ARGUMENT, "beam search takes no penalties");
    return WEFT_OK;
}

/* Any option of a draw shows that the caller wants one, even of a model that is greedy. */
void wf_add_sampling_defaults(const wf_generation_defaults *defaults,
                              weft_generate_options *options) {
    bool draws = options->temperature > 0 || options->top_p > 0 || options->min_p > 0;
    if (options->top_k == 0)
        options->top_k = defaults->greedy && !draws ? 1 : (int64_t)defaults->top_k;
    if (options->temperature == 0)
        options->temperature = defaults->temperature;
    if (options->top_p == 0)
        options->top_p = defaults->top_p;
    if (options->min_p == 0)
        options->min_p = defaults->min_p;
    if (options->repetition_penalty == 0)
        options->repetition_penalty = defaults->repetition_penalty;
}

wf_sampling wf_sampling_of(const weft_generate_options *options) {
    double temperature = options->temperature > 0 ? options->temperature : 1;
    wf_random random = wf_random_stream(options->seed, 0);
    uint64_t key = wf_random_next(&random);
    return (wf_sampling){(float)(1 / fmin(fmax(temperature, LEAST_TEMPERATURE), MOST_TEMPERATURE)),
                         options->top_k < INT32_MAX ? (uint32_t)options->top_k : 0,
                         options->top_p > 0 ? (float)options->top_p : 1,
                         options->min_p > 0 ? fminf((float)fabs(log(options->min_p)), REACH)
                                            : REACH,
                         options->repetition_penalty > 0 ? (float)options->repetition_penalty : 1,
                         (float)options->presence_penalty,
                         (float)options->frequency_penalty,
                         {(uint32_t)key, (uint32_t)(key >> 32)}};
}

/* ---- Scores ---- */

/* The repetition penalty is that of Transformers, and counts the prompt. The other two are those of
 * OpenAI's API, and count only what was drawn. */
static float penalized(const wf_sampling *sampling, float logit, float count) {
    float factor = sampling->repetition_penalty, drawn = floorf(count);
    return (logit < 0 ? logit * factor : logit / factor) - drawn * sampling->frequency_penalty -
           fminf(drawn, 1) * sampling->presence_penalty;
}

static float score_of(const wf_draw_request *request, float logit, int32_t id) {
    if (request->mask && !(request->mask[id / WF_MASK_BITS] >> id % WF_MASK_BITS & 1))
        return FORBIDDEN;
    if (request->counts && request->counts[id] > 0)
        logit = penalized(&request->sampling, logit, request->counts[id]);
    return logit > LEAST_SCORE ? logit : LEAST_SCORE;
}

/* Sets how far each token's score is below the best, and gives the first that has that. */
static int32_t find_gaps(const wf_draw_request *request, const float *logits, int32_t count,
                         float *gaps) {
    int32_t best = 0;
    for (int32_t id = 0; id < count; id++) {
        gaps[id] = score_of(request, logits[id], id);
        best = gaps[id] > gaps[best] ? id : best;
    }
    float highest = gaps[best];
    for (int32_t id = 0; id < count; id++)
        gaps[id] = highest - gaps[id];
    return best;
}

/* ---- Cuts ---- */

/* The tokens that are still in the race: those whose gaps are within the limit. */
typedef struct field {
    const float *gaps;
    int32_t count;
    float limit;
} field;

/* With a coldness of 0, each token weighs 1. */
static double weight_of(float gap, float coldness) {
    return coldness > 0 ? expf(-gap * coldness) : 1;
}

static double total_weight(const field *self, float coldness) {
    double total = 0;
    for (int32_t id = 0; id < self->count; id++)
        if (self->gaps[id] <= self->limit)
            total += weight_of(self->gaps[id], coldness);
    return total;
}

/* Lowers the limit to the least that keeps a weight of `goal`, if there is that much. Gaps are
 * ordered as their bits are, so it is found a digit at a time. */
static void narrow(field *self, float coldness, double goal) {
    uint32_t found = 0, known = 0;
    for (int shift = 32 - DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
        double weights[DIGITS] = {0};
        for (int32_t id = 0; id < self->count; id++) {
            uint32_t bits;
            memcpy(&bits, &self->gaps[id], sizeof bits);
            if ((bits & known) == found && self->gaps[id] <= self->limit)
                weights[(bits >> shift) % DIGITS] += weight_of(self->gaps[id], coldness);
        }
        uint32_t digit = 0;
        for (; digit < DIGITS - 1 && weights[digit] < goal; digit++)
            goal -= weights[digit];
        found |= digit << shift;
        known |= (uint32_t)(DIGITS - 1) << shift;
    }
    float limit;
    memcpy(&limit, &found, sizeof limit);
    self->limit = limit < self->limit ? limit : self->limit;
}

/* ---- The race ---- */

/* The output function of PCG. */
static uint32_t scramble(uint32_t value) {
    uint32_t state = value * 747796405u + 2891336453u;
    uint32_t word = ((state >> ((state >> 28) + 4)) ^ state) * 277803737u;
    return (word >> 22) ^ word;
}

static float noise_of(const wf_sampling *sampling, int32_t id) {
    uint32_t first = scramble(sampling->key[0] + sampling->drawn);
    uint32_t bits = scramble(scramble((uint32_t)id ^ first) + scramble(sampling->key[1] ^ first));
    double uniform = ((bits >> (32 - UNIFORM_BITS)) | 1) / (double)(1 << UNIFORM_BITS);
    return (float)-log(-log1p(-uniform));
}

static int32_t run_race(const wf_sampling *sampling, const float *gaps, int32_t count) {
    float coldness = sampling->inverse_temperature;
    field kept = {gaps, count, REACH / coldness};
    if (sampling->top_k > 0)
        narrow(&kept, 0, sampling->top_k);
    if (sampling->top_p < 1)
        narrow(&kept, coldness, fmax(sampling->top_p * total_weight(&kept, coldness), DBL_MIN));
    float limit = fminf(kept.limit, sampling->min_p_reach / coldness), lead = -FLT_MAX;
    int32_t winner = 0;
    for (int32_t id = 0; id < count; id++) {
        float pace = gaps[id] <= limit ? noise_of(sampling, id) - gaps[id] * coldness : -FLT_MAX;
        if (pace > lead) {
            lead = pace;
            winner = id;
        }
    }
    return winner;
}

wf_draw wf_sample(const wf_draw_request *request, const float *logits, int32_t count, float *gaps) {
    wf_draw draw = {find_gaps(request, logits, count, gaps), .highest_logit = -FLT_MAX};
    if (request->sampling.top_k != 1)
        draw.id = run_race(&request->sampling, gaps, count);
    for (int32_t id = 0; id < count; id++)
        draw.highest_logit = logits[id] > draw.highest_logit ? logits[id] : draw.highest_logit;
    double total = 0;
    for (int32_t id = 0; id < count; id++)
        total += expf(logits[id] - draw.highest_logit);
    draw.log_total = (float)log(total);
    draw.log_probability = logits[draw.id] - draw.highest_logit - draw.log_total;
    return draw;
}

void wf_find_likeliest(const wf_draw *draw, const float *logits, int32_t count,
                       weft_lm_candidate *likeliest, int most) {
    int found = 0;
    for (int32_t id = 0; id < count; id++) {
        if (found == most && !(logits[id] > logits[likeliest[most - 1].id]))
            continue;
        int place = found < most ? found++ : most - 1;
        for (; place > 0 && logits[id] > logits[likeliest[place - 1].id]; place--)
            likeliest[place] = likeliest[place - 1];
        likeliest[place] =
            (weft_lm_candidate){id, logits[id] - draw->highest_logit - draw->log_total};
    }
}
