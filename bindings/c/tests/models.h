// What the tests of language models share. In their model, a byte of text is one token, and a
// greedy answer is an endless run of letters.

#ifndef MODELS_H
#define MODELS_H

#include "check.h"

typedef struct {
    char text[256], reasoning[256];
    int32_t finish;
    size_t prompt_tokens, cached_tokens, generated_tokens;
    size_t reasoning_tokens, drafted_tokens, accepted_tokens;
} Answer;

// Reads what is left of a session's answer.
static inline Answer read_answer(siskin_session *session) {
    Answer answer = {0};
    for (;;) {
        const siskin_piece *piece;
        OK(siskin_session_next(session, &piece));
        if (!piece) return answer;
        CHECK(answer.finish == SISKIN_FINISH_NONE);
        CHECK(strlen(answer.text) + siskin_piece_length(piece) < sizeof answer.text);
        CHECK(strlen(answer.reasoning) + siskin_piece_reasoning_length(piece) < sizeof answer.text);
        strcat(answer.text, siskin_piece_text(piece));
        strcat(answer.reasoning, siskin_piece_reasoning(piece));
        answer.finish = siskin_piece_finish(piece);
        answer.prompt_tokens = siskin_piece_prompt_tokens(piece);
        answer.cached_tokens = siskin_piece_cached_tokens(piece);
        answer.generated_tokens = siskin_piece_generated_tokens(piece);
        answer.reasoning_tokens = siskin_piece_reasoning_tokens(piece);
        answer.drafted_tokens = siskin_piece_drafted_tokens(piece);
        answer.accepted_tokens = siskin_piece_accepted_tokens(piece);
    }
}

static inline siskin_session *new_session(const siskin_model *model) {
    siskin_session *session;
    OK(siskin_session_new(model, &session));
    return session;
}

// Starts an answer. This and the next two free the prompt and the options.
static inline void start(siskin_session *session, siskin_prompt *prompt,
                         siskin_generate_options *options) {
    OK(siskin_session_start(session, prompt, options));
    siskin_prompt_free(prompt);
    siskin_generate_options_free(options);
}

static inline Answer answer_in(siskin_session *session, siskin_prompt *prompt,
                               siskin_generate_options *options) {
    start(session, prompt, options);
    return read_answer(session);
}

// Answers in a new session.
static inline Answer generate(const siskin_model *model, siskin_prompt *prompt,
                              siskin_generate_options *options) {
    siskin_session *session = new_session(model);
    Answer answer = answer_in(session, prompt, options);
    siskin_session_free(session);
    return answer;
}

static inline siskin_prompt *text_prompt(const char *text) {
    siskin_prompt *prompt;
    OK(siskin_prompt_text(TEXT(text), &prompt));
    return prompt;
}

static inline siskin_generate_options *greedy(size_t tokens) {
    siskin_generate_options *options;
    OK(siskin_generate_options_new(&options));
    OK(siskin_generate_options_set_temperature(options, 0));
    OK(siskin_generate_options_set_max_tokens(options, tokens));
    return options;
}

static inline siskin_prompt *chat_prompt(const siskin_model *model, const siskin_chat *chat) {
    siskin_prompt *prompt;
    OK(siskin_prompt_chat(model, chat, &prompt));
    return prompt;
}

static inline siskin_chat *chat_of(const char *question) {
    siskin_chat *chat;
    OK(siskin_chat_new(&chat));
    OK(siskin_chat_push(chat, "user", TEXT(question)));
    return chat;
}

static inline siskin_model_options *model_options(void) {
    siskin_model_options *options;
    OK(siskin_model_options_new(&options));
    return options;
}

// Loads a model, and frees the options.
static inline siskin_model *open_model(const char *path, siskin_model_options *options) {
    siskin_model *model;
    OK(siskin_model_open(path, options, &model));
    siskin_model_options_free(options);
    return model;
}

// The path of a file beside the model's, until the next call.
static inline const char *beside(const char *path, const char *name) {
    static char joined[4096];
    snprintf(joined, sizeof joined, "%.*s/%s", (int)(strrchr(path, '/') - path), path, name);
    return joined;
}

// Checks values against all those that transformers gave.
static inline void check_recorded(const char *path, const float *values, size_t count,
                                  double bound) {
    FILE *file = fopen(path, "r");
    double recorded = 0;
    CHECK(file);
    for (size_t i = 0; i < count; i++) {
        CHECK(fscanf(file, "%lf", &recorded) == 1 && fabs(values[i] - recorded) < bound);
    }
    CHECK(fscanf(file, "%lf", &recorded) == EOF && !fclose(file));
}

// Whether a prompt holds some text, with its control tokens left out. It frees the prompt.
static inline bool prompt_holds(const siskin_model *model, siskin_prompt *prompt,
                                const char *wanted) {
    char text[1024];
    size_t length;
    siskin_session *session = new_session(model);
    answer_in(session, prompt, greedy(0));
    OK(siskin_model_detokenize(model, siskin_session_tokens(session),
                               siskin_session_token_count(session), text, sizeof text, &length));
    siskin_session_free(session);
    return strstr(text, wanted) != NULL;
}

#endif
