// Loading, streaming, cancelling, devices and bad arguments.

#define _POSIX_C_SOURCE 200809L

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "models.h"

static const char *path;
static siskin_model *model;
static Answer usual;

static void check_usual_answer(const siskin_model *other) {
    CHECK(!strcmp(generate(other, text_prompt("Once"), greedy(8)).text, usual.text));
}

static void an_answer_streams_until_its_limit(void) {
    usual = generate(model, text_prompt("Once"), greedy(8));
    CHECK(strlen(usual.text) == 8 && strspn(usual.text, "abcdefghijklmnopqrstuvwxyz") == 8);
    CHECK(usual.finish == SISKIN_FINISH_TOKEN_LIMIT);
    CHECK(usual.prompt_tokens == 5 && usual.cached_tokens == 0 && usual.generated_tokens == 8);
}

static void idle_memory_is_given_back(void) {
    CHECK(siskin_model_release_memory(model) > 0 && siskin_model_release_memory(model) == 0);
    CHECK(siskin_model_release_memory(NULL) == 0);
    check_usual_answer(model);
}

static void a_stop_string_ends_an_answer(void) {
    siskin_generate_options *options = greedy(8);
    OK(siskin_generate_options_add_stop(options, usual.text + 3, 2));
    Answer answer = generate(model, text_prompt("Once"), options);
    CHECK(answer.finish == SISKIN_FINISH_STOP_STRING && strlen(answer.text) <= 3);
    CHECK(!strncmp(answer.text, usual.text, strlen(answer.text)));
}

static void text_becomes_tokens_and_back(void) {
    const char *text = "a 🐦<|im_end|>";
    uint32_t tokens[32];
    char decoded[32];
    size_t count, length;
    OK(siskin_model_tokenize(model, TEXT(text), 0, NULL, 0, &count));
    CHECK(count == 1 + strlen(text));
    FAILS(siskin_model_tokenize(model, TEXT(text), 0, tokens, 3, &count), INVALID_INPUT, "17");
    OK(siskin_model_tokenize(model, TEXT(text), 0, tokens, count, &count));
    OK(siskin_model_detokenize(model, tokens, count, NULL, 0, &length));
    FAILS(siskin_model_detokenize(model, tokens, count, decoded, length, &length), INVALID_INPUT,
          "capacity");
    OK(siskin_model_detokenize(model, tokens, count, decoded, length + 1, &length));
    CHECK(!strcmp(decoded, text) && length == strlen(text));

    uint32_t flags = SISKIN_TOKENIZE_NO_BOS | SISKIN_TOKENIZE_PARSE_SPECIAL;
    OK(siskin_model_tokenize(model, TEXT(text), flags, tokens, 32, &count));
    CHECK(count == 7);
    CHECK(siskin_model_is_end(model, tokens[6]) && !siskin_model_is_end(model, tokens[0]));
    OK(siskin_model_token_bytes(model, tokens[2], decoded, sizeof decoded, &length));
    CHECK(!strcmp(decoded, "\xf0") && length == 1);
    FAILS(siskin_model_token_bytes(model, 1 << 20, NULL, 0, &length), INVALID_INPUT, "1048576");

    siskin_prompt *prompt;
    OK(siskin_prompt_raw(TEXT(text), &prompt));
    CHECK(generate(model, prompt, greedy(0)).prompt_tokens == 8);
    OK(siskin_model_tokenize(model, TEXT("Once"), 0, tokens, 32, &count));
    OK(siskin_prompt_tokens(tokens, count, &prompt));
    CHECK(!strcmp(generate(model, prompt, greedy(8)).text, usual.text));
}

static void *raise_flag(void *cancel) {
    siskin_cancel_raise(cancel);
    return NULL;
}

static void another_thread_cancels_an_answer(void) {
    siskin_cancel *cancel;
    siskin_session *session;
    siskin_prompt *prompt = text_prompt("Once");
    siskin_generate_options *options = greedy(SIZE_MAX);
    OK(siskin_cancel_new(&cancel));
    OK(siskin_generate_options_set_cancel(options, cancel));
    OK(siskin_session_new(model, &session));
    OK(siskin_session_start(session, prompt, options));

    pthread_t thread;
    const siskin_piece *piece;
    OK(siskin_session_next(session, &piece));
    CHECK(!pthread_create(&thread, NULL, raise_flag, cancel));
    while (!siskin_piece_finish(piece)) OK(siskin_session_next(session, &piece));
    CHECK(siskin_piece_finish(piece) == SISKIN_FINISH_CANCELLED && !pthread_join(thread, NULL));

    siskin_cancel_reset(cancel);
    siskin_cancel_free(cancel);
    OK(siskin_generate_options_set_max_tokens(options, 8));
    OK(siskin_session_start(session, prompt, options));
    CHECK(!strcmp(read_answer(session).text, usual.text));
    siskin_session_free(session);
    siskin_generate_options_free(options);
    siskin_prompt_free(prompt);
}

static void a_device_is_chosen_by_name(void) {
    CHECK(!strcmp(siskin_model_device(model), "cpu") && !siskin_model_gpu_layers(model));
    siskin_model_options *options = model_options();
    FAILS(siskin_model_options_set_device(options, "abacus"), INVALID_INPUT, "vulkan[:N]");
    OK(siskin_model_options_set_device_cache(options, "devices"));
    OK(siskin_model_options_set_gpu_layers(options, 1));
    FAILS(siskin_model_options_set_cpu_mask(options, "fast"), INVALID_INPUT, "hexadecimal");
    const char *device = getenv("SISKIN_TEST_DEVICE");
    if (!device) {
        // A driver would leak memory, and make the test depend on the machine.
        CHECK(!siskin_gpus_count(NULL) && !*siskin_gpus_name(NULL, 0));
        printf("(a GPU is skipped without SISKIN_TEST_DEVICE) ");
        siskin_model_options_free(options);
        return;
    }

    siskin_gpus *gpus;
    OK(siskin_gpus_new(options, &gpus));
    size_t count = siskin_gpus_count(gpus);
    CHECK(count && *siskin_gpus_name(gpus, 0) && *siskin_gpus_driver(gpus, 0));
    CHECK(siskin_gpus_memory_bytes(gpus, 0) && !*siskin_gpus_device(gpus, count));
    CHECK(!siskin_gpus_is_software(gpus, 0) || siskin_gpus_shares_memory(gpus, 0));
    OK(siskin_model_options_set_device(options, siskin_gpus_device(gpus, 0)));
    siskin_gpus_free(gpus);
    siskin_model *split = open_model(path, options);
    Answer found = generate(split, text_prompt("Once"), greedy(4));
    CHECK(!strcmp(found.text, generate(model, text_prompt("Once"), greedy(4)).text));
    CHECK(siskin_model_min_gpu_tokens(split) == 1);
    CHECK(!strcmp(siskin_model_device(split), "vulkan:0") && siskin_model_gpu_layers(split) == 1);
    siskin_model_free(split);
}

static void a_session_outlives_its_model_and_its_errors(void) {
    siskin_model_options *options = model_options();
    OK(siskin_model_options_set_context_size(options, 8));
    OK(siskin_model_options_set_batch_size(options, 2));
    OK(siskin_model_options_set_threads(options, 3));
    OK(siskin_model_options_set_kernels(options, "portable"));
    siskin_model *small = open_model(path, options);
    CHECK(siskin_model_context_size(small) == 8 &&
          !strcmp(siskin_model_kernels(small), "portable"));
    siskin_session *session;
    OK(siskin_session_new(small, &session));
    siskin_model_free(small);

    const siskin_piece *piece;
    siskin_prompt *too_long = text_prompt("Once upon a time"), *prompt = text_prompt("Once");
    CHECK(read_answer(session).finish == SISKIN_FINISH_NONE);
    OK(siskin_session_start(session, too_long, NULL));
    FAILS(siskin_session_next(session, &piece), PROMPT_TOO_LONG, "17 tokens");
    CHECK(!piece);
    siskin_generate_options *endless = greedy(SIZE_MAX);
    OK(siskin_session_start(session, prompt, endless));
    CHECK(read_answer(session).finish == SISKIN_FINISH_CONTEXT_FULL);
    OK(siskin_session_start(session, prompt, NULL));
    siskin_session_free(session);
    siskin_generate_options_free(endless);
    siskin_prompt_free(too_long);
    siskin_prompt_free(prompt);
}

static void a_model_opens_from_the_middle_of_a_file(void) {
    int source = open(path, O_RDONLY), package = open("package", O_RDWR | O_CREAT, 0600);
    char block[4096];
    uint64_t length = 0;
    CHECK(source >= 0 && package >= 0 && write(package, "twelve bytes", 12) == 12);
    for (ssize_t got; (got = read(source, block, sizeof block)) > 0; length += (uint64_t)got) {
        CHECK(write(package, block, (size_t)got) == got);
    }

    siskin_model *exact, *rest;
    FAILS(siskin_model_open_fd(package, 0, 0, NULL, &exact), INVALID_FILE, "GGUF");
    FAILS(siskin_model_open_fd(package, 12, length / 2, NULL, &exact), INVALID_FILE, "");
    OK(siskin_model_open_fd(package, 12, length, NULL, &exact));
    OK(siskin_model_open_fd(package, 12, 0, NULL, &rest));
    CHECK(!close(source) && !close(package));
    check_usual_answer(exact);
    check_usual_answer(rest);
    siskin_model_free(exact);
    siskin_model_free(rest);
    FAILS(siskin_model_open_fd(-1, 0, 0, NULL, &exact), INVALID_INPUT, "descriptor");
}

static void note_progress(void *latest, uint64_t done, uint64_t total) {
    uint64_t *seen = latest;
    CHECK(seen[0] <= done && done <= total);
    seen[0] = done;
    seen[1] = total;
}

static void cancel_loading(void *cancel, uint64_t done, uint64_t total) {
    if (done < total) siskin_cancel_raise(cancel);
}

static void loading_reports_progress_and_can_be_cancelled(void) {
    uint64_t seen[2] = {0, 0};
    siskin_model_options *options = model_options();
    OK(siskin_model_options_set_progress(options, note_progress, seen));
    siskin_model_free(open_model(path, options));
    CHECK(seen[0] > 0 && seen[0] == seen[1]);

    siskin_cancel *cancel;
    siskin_model *none = model;
    options = model_options();
    OK(siskin_cancel_new(&cancel));
    OK(siskin_model_options_set_cancel(options, cancel));
    OK(siskin_model_options_set_progress(options, cancel_loading, cancel));
    FAILS(siskin_model_open(path, options, &none), CANCELLED, "");
    CHECK(!none);
    siskin_cancel_free(cancel);
    siskin_model_options_free(options);
}

static void count_warning(void *count, const char *message) {
    *(int *)count += strstr(message, "cache") != NULL;
}

static void a_packed_cache_is_written_or_warned_of(void) {
    static int warnings;
    OK(siskin_set_warning_callback(count_warning, &warnings));
    FAILS(siskin_set_warning_callback(count_warning, NULL), INVALID_INPUT, "already");
    const char *folders[] = {"cache", "cache", "/dev/null/cache"};
    for (int i = 0; i < 3; i++) {
        siskin_model_options *options = model_options();
        OK(siskin_model_options_set_packed_cache(options, folders[i]));
        siskin_model *cached = open_model(path, options);
        check_usual_answer(cached);
        siskin_model_free(cached);
        CHECK((warnings > 0) == (i == 2));
    }
    CHECK(rmdir("cache") == -1 && !access("cache", F_OK));
}

static void bad_arguments_are_errors(void) {
    siskin_model *none;
    siskin_prompt *prompt;
    siskin_session *session;
    const siskin_piece *piece;
    size_t count;
    uint32_t unknown = 1 << 20;
    FAILS(siskin_model_open("absent\xff.gguf", NULL, &none), IO, "absent");
    FAILS(siskin_model_open(NULL, NULL, &none), INVALID_INPUT, "path is NULL");
    FAILS(siskin_model_open(path, NULL, NULL), INVALID_INPUT, "out is NULL");
    FAILS(siskin_session_new(NULL, &session), INVALID_INPUT, "model is NULL");
    FAILS(siskin_session_next(NULL, &piece), INVALID_INPUT, "session is NULL");
    FAILS(siskin_generate_options_set_seed(NULL, 1), INVALID_INPUT, "options is NULL");
    FAILS(siskin_prompt_text(NULL, 1, &prompt), INVALID_INPUT, "text is NULL");
    FAILS(siskin_prompt_text("\xf0\x9f", 2, &prompt), INVALID_INPUT, "utf-8");
    FAILS(siskin_prompt_text("Once", SIZE_MAX, &prompt), INVALID_INPUT, "length");
    FAILS(siskin_model_tokenize(model, "", 0, 4, NULL, 0, &count), INVALID_INPUT, "flags");
    FAILS(siskin_model_detokenize(model, &unknown, 1, NULL, 0, &count), INVALID_INPUT, "1048576");
    CHECK(!none && !prompt && !session && !piece);
    CHECK(!*siskin_piece_text(NULL) && !siskin_piece_length(NULL) && !*siskin_model_kernels(NULL));
    siskin_model_free(NULL);
    siskin_cancel_raise(NULL);
}

int main(int count, char **arguments) {
    void (*const tests[])(void) = {
        an_answer_streams_until_its_limit,
        idle_memory_is_given_back,
        a_stop_string_ends_an_answer,
        text_becomes_tokens_and_back,
        another_thread_cancels_an_answer,
        a_session_outlives_its_model_and_its_errors,
        a_model_opens_from_the_middle_of_a_file,
        loading_reports_progress_and_can_be_cancelled,
        a_packed_cache_is_written_or_warned_of,
        a_device_is_chosen_by_name,
        bad_arguments_are_errors,
    };
    path = begin(count, arguments);
    OK(siskin_model_open(path, NULL, &model));
    printf("version %s, on %s: ", siskin_version(), siskin_model_kernels(model));
    run_tests(tests, COUNT(tests));
    siskin_model_free(model);
    return 0;
}
