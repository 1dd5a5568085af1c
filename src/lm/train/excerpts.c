#include "lm/train/excerpts.h"

#include <math.h>

#include "base/size.h"

enum {
    BOUNDS_OF_A_REPLY = 3
};

/* As early as lets the rest of the reply fit, but with at least half a sequence before `at`. */
static size_t start_for(const wf_reply *reply, size_t at, size_t length) {
    int64_t fitting = (int64_t)reply->end - 1 - (int64_t)length;
    int64_t latest = (int64_t)at - wf_ceil_div((int64_t)length, 2);
    return (size_t)wf_max((int64_t)reply->conversation, wf_min(fitting, latest));
}

static bool add_reply(wf_excerpts *self, const wf_reply *reply, size_t length) {
    for (size_t at = reply->first; at < reply->end;) {
        wf_excerpt *last = self->list.count > 0 ? &self->list.items[self->list.count - 1] : NULL;
        if (!last || last->reply->conversation != reply->conversation ||
            at > last->start + length) {
            wf_excerpt fresh = {start_for(reply, at, length), at, .reply = reply};
            if (!WF_PUSH(&self->arena, &self->list, fresh))
                return false;
            last = &self->list.items[self->list.count - 1];
        }
        last->end = (size_t)wf_min((int64_t)reply->end, (int64_t)(last->start + length + 1));
        last->targets += last->end - at;
        at = last->end;
    }
    return true;
}

static weft_status take_replies(wf_excerpts *self, const weft_lm_data *data) {
    const int32_t *bounds = data->reply_bounds;
    wf_reply last = {0};
    for (size_t at = 0; at < data->reply_bound_count; at += BOUNDS_OF_A_REPLY) {
        wf_reply reply = {0};
        if (bounds && at + BOUNDS_OF_A_REPLY <= data->reply_bound_count)
            reply = (wf_reply){(size_t)bounds[at], (size_t)bounds[at + 1], (size_t)bounds[at + 2]};
        bool follows = reply.conversation == last.conversation ? reply.first >= last.end
                                                               : reply.conversation >= last.end;
        if (!follows || reply.conversation >= reply.first || reply.first >= reply.end ||
            reply.end > data->count)
            return wf_fail(WEFT_ERROR_ARGUMENT, "the bounds of reply %zu are out of order",
                           at / BOUNDS_OF_A_REPLY + 1);
        if (!WF_PUSH(&self->arena, &self->replies, reply))
            return wf_fail_memory();
        last = reply;
    }
    return WEFT_OK;
}

weft_status wf_excerpts_cut(const weft_tokenizer *tokenizer, const weft_lm_data *data,
                            size_t length, wf_excerpts *excerpts) {
    WF_TRY(data->reply_bound_count > 0 ? take_replies(excerpts, data)
                                       : wf_find_replies(tokenizer, data->tokens, data->count,
                                                         &excerpts->arena, &excerpts->replies));
    if (excerpts->replies.count == 0)
        return wf_fail(WEFT_ERROR_ARGUMENT,
                       "the data has no conversation with a reply of the assistant");
    for (int i = 0; i < excerpts->replies.count; i++)
        if (!add_reply(excerpts, &excerpts->replies.items[i], length))
            return wf_fail_memory();
    return WEFT_OK;
}

size_t wf_excerpts_longest(const wf_excerpts *excerpts) {
    int64_t longest = 0;
    for (int i = 0; i < excerpts->list.count; i++)
        longest = wf_max(longest, (int64_t)wf_excerpt_inputs(&excerpts->list.items[i]));
    return (size_t)longest;
}

static bool opens_conversation(const wf_excerpts *self, size_t index) {
    const wf_excerpt *list = self->list.items;
    return index == 0 || list[index].reply->conversation != list[index - 1].reply->conversation;
}

weft_status wf_excerpts_split(const wf_excerpts *excerpts, double held_share, int group,
                              size_t *kept) {
    *kept = (size_t)excerpts->list.count;
    int64_t conversations = 0;
    for (size_t i = 0; i < *kept; i++)
        conversations += opens_conversation(excerpts, i);
    int64_t examples = conversations / group;
    int64_t held = held_share > 0 ? group * wf_max(llround(held_share * (double)examples), 1) : 0;
    if (held == conversations && held_share < 1)
        return wf_fail(
            WEFT_ERROR_ARGUMENT,
            "validation holds out every conversation (%lld), and leaves none to train on",
            (long long)conversations);
    while (held > 0)
        held -= opens_conversation(excerpts, --*kept);
    return WEFT_OK;
}
