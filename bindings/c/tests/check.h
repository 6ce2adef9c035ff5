// What the tests share. A failed check names its line, and ends the program.

#ifndef CHECK_H
#define CHECK_H

#include <math.h>
#include <siskin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) check((condition), #condition, __LINE__)
#define OK(call) expect((call), 0, "", __LINE__)
#define FAILS(call, code, words) expect((call), SISKIN_ERROR_##code, (words), __LINE__)
#define TEXT(text) (text), strlen(text)
#define COUNT(array) (sizeof(array) / sizeof *(array))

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

// Reads the arguments MODEL SCRATCH_FOLDER, moves to the folder, and returns the model's path.
static inline const char *begin(int count, char **arguments) {
    CHECK(count == 3 && !chdir(arguments[2]));
    return arguments[1];
}

static inline void run_tests(void (*const tests[])(void), size_t count) {
    for (size_t i = 0; i < count; i++) tests[i]();
    printf("%zu tests passed\n", count);
}

#endif
