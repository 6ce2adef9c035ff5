// Streams a model's answer to one question: ask MODEL QUESTION [TOKENS]
// Ctrl-C stops it, whether it is loading or answering.

#include <signal.h>
#include <siskin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static siskin_cancel *cancel;

static void interrupt(int number) {
    (void)number;
    siskin_cancel_raise(cancel);
}

static void show_progress(void *stream, uint64_t done, uint64_t total) {
    if (done < total) {
        fprintf(stream, "Loading: %2d%%\r", (int)(100 * done / total));
    } else {
        fputs("            \r", stream);
    }
}

static siskin_error *load(const char *path, siskin_model **model) {
    siskin_model_options *options = NULL;
    siskin_error *error = siskin_model_options_new(&options);
    if (!error) error = siskin_model_options_set_progress(options, show_progress, stderr);
    if (!error) error = siskin_model_options_set_cancel(options, cancel);
    if (!error) error = siskin_model_open(path, options, model);
    siskin_model_options_free(options);
    return error;
}

static siskin_error *answer(const siskin_model *model, const char *question, size_t tokens) {
    siskin_chat *chat = NULL;
    siskin_prompt *prompt = NULL;
    siskin_error *error = siskin_chat_new(&chat);
    if (!error) error = siskin_chat_push(chat, "user", question, strlen(question));
    if (!error) error = siskin_prompt_chat(model, chat, &prompt);

    siskin_generate_options *options = NULL;
    if (!error) error = siskin_generate_options_new(&options);
    if (!error) error = siskin_generate_options_set_temperature(options, 0);
    if (!error) error = siskin_generate_options_set_max_tokens(options, tokens);
    if (!error) error = siskin_generate_options_set_cancel(options, cancel);

    siskin_session *session = NULL;
    const siskin_piece *piece = NULL;
    if (!error) error = siskin_session_new(model, &session);
    if (!error) error = siskin_session_start(session, prompt, options);
    while (!error && !(error = siskin_session_next(session, &piece)) && piece) {
        fwrite(siskin_piece_text(piece), 1, siskin_piece_length(piece), stdout);
        if (siskin_piece_finish(piece) != SISKIN_FINISH_NONE) putchar('\n');
        fflush(stdout);
    }

    siskin_session_free(session);
    siskin_generate_options_free(options);
    siskin_prompt_free(prompt);
    siskin_chat_free(chat);
    return error;
}

int main(int count, char **arguments) {
    if (count < 3 || count > 4) {
        fputs("usage: ask MODEL QUESTION [TOKENS]\n", stderr);
        return 2;
    }
    size_t tokens = count == 4 ? strtoul(arguments[3], NULL, 10) : 256;

    siskin_model *model = NULL;
    siskin_error *error = siskin_cancel_new(&cancel);
    signal(SIGINT, interrupt);
    if (!error) error = load(arguments[1], &model);
    if (!error) error = answer(model, arguments[2], tokens);
    signal(SIGINT, SIG_DFL);

    int status = error ? 1 : 0;
    if (error) fprintf(stderr, "error: %s\n", siskin_error_message(error));
    siskin_error_free(error);
    siskin_model_free(model);
    siskin_cancel_free(cancel);
    return status;
}
