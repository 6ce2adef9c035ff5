// Packed models, and how weights are packed.

#define _POSIX_C_SOURCE 200809L

#include "models.h"

static const char *path;

static Answer tell(const char *file) {
    siskin_model *model = open_model(file, NULL);
    Answer answer = generate(model, text_prompt("Once"), greedy(8));
    siskin_model_free(model);
    return answer;
}

static bool have_same_bytes(const char *one, const char *other) {
    FILE *first = fopen(one, "rb"), *second = fopen(other, "rb");
    CHECK(first && second);
    int byte;
    bool same;
    do {
        byte = getc(first);
        same = byte == getc(second);
    } while (same && byte != EOF);
    fclose(first);
    fclose(second);
    return same;
}

static void note_end(void *has_ended, uint64_t done, uint64_t total) {
    *(bool *)has_ended = done == total;
}

static void a_packed_model_answers_and_gives_its_file_back(void) {
    bool has_ended = false;
    OK(siskin_pack(path, "packed", note_end, &has_ended, NULL));
    Answer answer = tell("packed");
    CHECK(has_ended && *answer.text && !strcmp(answer.text, tell(path).text));
    OK(siskin_unpack("packed", "again", NULL, NULL, NULL));
    CHECK(have_same_bytes(path, "again") && !have_same_bytes(path, "packed"));
}

static void packing_fails_in_words(void) {
    siskin_cancel *cancel;
    OK(siskin_cancel_new(&cancel));
    siskin_cancel_raise(cancel);
    FAILS(siskin_pack(path, "never", NULL, NULL, cancel), CANCELLED, "cancelled");
    siskin_cancel_free(cancel);
    FAILS(siskin_unpack(path, "never", NULL, NULL, NULL), INVALID_INPUT, "not a packed model");
    FAILS(siskin_pack(path, NULL, NULL, NULL, NULL), INVALID_INPUT, "output is NULL");
}

static void note_total(void *bytes, uint64_t done, uint64_t total) {
    (void)done;
    *(uint64_t *)bytes = total;
}

static void expanded_codebooks_take_more_room(void) {
    uint64_t bytes[2];
    Answer answers[2];
    for (int expand = 0; expand < 2; expand++) {
        siskin_model_options *options = model_options();
        OK(siskin_model_options_set_expand_codebooks(options, expand));
        OK(siskin_model_options_set_progress(options, note_total, &bytes[expand]));
        siskin_model *model = open_model(beside(path, "codebooks.gguf"), options);
        answers[expand] = generate(model, text_prompt("Once"), greedy(8));
        siskin_model_free(model);
    }
    CHECK(bytes[1] > bytes[0] && !strcmp(answers[0].text, answers[1].text));
}

int main(int count, char **arguments) {
    void (*const tests[])(void) = {
        a_packed_model_answers_and_gives_its_file_back,
        packing_fails_in_words,
        expanded_codebooks_take_more_room,
    };
    path = begin(count, arguments);
    run_tests(tests, COUNT(tests));
    return 0;
}
