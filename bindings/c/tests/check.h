// What the tests share. A failed check names its line, and ends the program.

#ifndef CHECK_H
#define CHECK_H

#include <siskin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check((condition), #condition, __LINE__)
#define OK(call) expect((call), 0, "", __LINE__)
#define FAILS(call, code, words) expect((call), SISKIN_ERROR_##code, (words), __LINE__)
#define TEXT(text) (text), strlen(text)

static inline void check(bool holds, const char *what, int line) {
    if (holds) return;
    fprintf(stderr, "line %d: %s\n", line, what);
    exit(1);
}

static inline void expect(siskin_error *error, int32_t code, const char *words, int line) {
    const char *message = siskin_error_message(error);
    check(siskin_error_code(error) == code && strstr(message, words), error ? message : "no error",
          line);
    siskin_error_free(error);
}

typedef struct {
    char text[256], reasoning[256];
    int32_t finish;
    size_t prompt_tokens, cached_tokens, generated_tokens;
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
    }
}

// Answers in a new session, and frees the prompt and the options.
static inline Answer generate(const siskin_model *model, siskin_prompt *prompt,
                              siskin_generate_options *options) {
    siskin_session *session;
    OK(siskin_session_new(model, &session));
    OK(siskin_session_start(session, prompt, options));
    siskin_prompt_free(prompt);
    siskin_generate_options_free(options);
    Answer answer = read_answer(session);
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

#endif
