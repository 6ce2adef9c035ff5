// Pictures, against what transformers gave.

#define _POSIX_C_SOURCE 200809L

#include "models.h"

static const char *path;
static siskin_model *model;

enum { WIDTH = 70, HEIGHT = 45, PIXELS = WIDTH * HEIGHT };

static size_t read_file(const char *name, uint8_t *bytes, size_t capacity) {
    FILE *file = fopen(beside(path, name), "rb");
    CHECK(file);
    size_t length = fread(bytes, 1, capacity, file);
    CHECK(!fclose(file));
    return length;
}

static siskin_model_options *with_projector(void) {
    siskin_model_options *options = model_options();
    OK(siskin_model_options_set_projector(options, beside(path, "mmproj.gguf")));
    return options;
}

// A user's message of a picture and "ab". It frees the picture.
static siskin_prompt *show(const siskin_model *viewer, siskin_picture *picture) {
    siskin_chat *chat = chat_of("ab");
    OK(siskin_chat_add_picture(chat, picture));
    siskin_picture_free(picture);
    siskin_prompt *prompt = chat_prompt(viewer, chat);
    siskin_chat_free(chat);
    return prompt;
}

static siskin_picture *png(void) {
    siskin_picture *picture;
    OK(siskin_picture_open(beside(path, "picture.png"), &picture));
    return picture;
}

static void each_form_of_a_picture_gives_the_recorded_logprobs(void) {
    static uint8_t file[4 * PIXELS], rgb[3 * PIXELS], rgba[4 * PIXELS];
    siskin_picture *pictures[4] = {png()};
    CHECK(read_file("picture.rgb", rgb, sizeof rgb) == sizeof rgb);
    memset(rgba, 255, sizeof rgba);
    for (size_t i = 0; i < PIXELS; i++) memcpy(rgba + 4 * i, rgb + 3 * i, 3);
    OK(siskin_picture_from_bytes(file, read_file("picture.png", file, sizeof file), &pictures[1]));
    OK(siskin_picture_from_rgb(WIDTH, HEIGHT, rgb, sizeof rgb, &pictures[2]));
    OK(siskin_picture_from_rgba(WIDTH, HEIGHT, rgba, sizeof rgba, &pictures[3]));

    siskin_model_options *settings = with_projector();
    siskin_model *viewer = open_model(beside(path, "vision.gguf"), settings);
    CHECK(siskin_model_reads_pictures(viewer) && !siskin_model_reads_pictures(model));
    for (size_t i = 0; i < COUNT(pictures); i++) {
        const siskin_piece *piece;
        float highest[8];
        siskin_session *session = new_session(viewer);
        siskin_generate_options *options = greedy(1);
        CHECK(siskin_picture_width(pictures[i]) == WIDTH);
        CHECK(siskin_picture_height(pictures[i]) == HEIGHT);
        OK(siskin_generate_options_set_logprobs(options, COUNT(highest)));
        start(session, show(viewer, pictures[i]), options);
        OK(siskin_session_next(session, &piece));
        for (size_t rank = 0; rank < COUNT(highest); rank++) {
            const siskin_logprob *chosen = siskin_piece_logprob(piece, 0);
            highest[rank] = siskin_logprob_value(siskin_logprob_alternative(chosen, rank));
        }
        check_recorded(beside(path, "vision.txt"), highest, COUNT(highest), 0.01);
        siskin_session_free(session);
    }
    siskin_model_free(viewer);
}

static void a_picture_is_held_to_its_tokens(void) {
    size_t counts[2];
    for (int limited = 0; limited < 2; limited++) {
        siskin_model_options *options = with_projector();
        if (limited) OK(siskin_model_options_set_picture_tokens(options, 2));
        siskin_model *viewer = open_model(beside(path, "vision.gguf"), options);
        siskin_prompt *prompt = show(viewer, png());
        OK(siskin_model_count_tokens(viewer, prompt, &counts[limited]));
        siskin_prompt_free(prompt);
        siskin_model_free(viewer);
    }
    CHECK(counts[1] < counts[0]);
}

static void bad_pictures_are_errors(void) {
    const uint8_t pixels[12] = {0};
    siskin_picture *picture;
    siskin_prompt *prompt;
    FAILS(siskin_picture_open("absent.png", &picture), IO, "absent");
    FAILS(siskin_picture_from_bytes(pixels, sizeof pixels, &picture), UNSUPPORTED, "PNG");
    FAILS(siskin_picture_from_rgba(2, 2, pixels, sizeof pixels, &picture), INVALID_INPUT, "12");
    FAILS(siskin_picture_from_rgb(SIZE_MAX, 2, pixels, sizeof pixels, &picture), INVALID_INPUT, "");
    OK(siskin_picture_from_rgb(2, 2, pixels, sizeof pixels, &picture));

    siskin_chat *chat = chat_of("ab");
    OK(siskin_chat_add_picture(chat, picture));
    FAILS(siskin_prompt_chat(model, chat, &prompt), UNSUPPORTED, "projector");
    OK(siskin_chat_push(chat, "assistant", TEXT("Black.")));
    FAILS(siskin_chat_add_picture(chat, picture), INVALID_INPUT, "user's message");
    CHECK(siskin_chat_length(chat) == 2);
    siskin_chat_free(chat);
    siskin_picture_free(picture);
}

int main(int count, char **arguments) {
    void (*const tests[])(void) = {
        each_form_of_a_picture_gives_the_recorded_logprobs,
        a_picture_is_held_to_its_tokens,
        bad_pictures_are_errors,
    };
    path = begin(count, arguments);
    model = open_model(path, NULL);
    run_tests(tests, COUNT(tests));
    siskin_model_free(model);
    return 0;
}
