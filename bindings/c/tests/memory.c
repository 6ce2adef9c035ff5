// Loading, generating and freeing 50 times must leave memory flat: memory MODEL

#define _POSIX_C_SOURCE 200809L

#include <unistd.h>

#include "models.h"

enum { ROUNDS = 50, WARM_UP_ROUNDS = 10, ALLOWED_KB = 1024 };

static long resident_kb(void) {
    long pages = 0;
    FILE *sizes = fopen("/proc/self/statm", "r");
    CHECK(sizes && fscanf(sizes, "%*d %ld", &pages) == 1);
    fclose(sizes);
    return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

static int lowest_free_descriptor(void) {
    int descriptor = dup(STDERR_FILENO);
    close(descriptor);
    return descriptor;
}

static siskin_model *load_and_generate(const char *path) {
    siskin_model *model;
    OK(siskin_model_open(path, NULL, &model));
    CHECK(generate(model, text_prompt("Once upon a time"), greedy(8)).generated_tokens == 8);
    return model;
}

int main(int count, char **arguments) {
    CHECK(count == 2);
    // The allocator keeps some memory for each thread, and takes a few rounds to settle.
    for (int i = 0; i < WARM_UP_ROUNDS; i++) siskin_model_free(load_and_generate(arguments[1]));
    long before = resident_kb();
    int descriptor = lowest_free_descriptor();
    for (int i = 0; i < ROUNDS; i++) siskin_model_free(load_and_generate(arguments[1]));
    long freed = resident_kb() - before;
    CHECK(lowest_free_descriptor() == descriptor);

    // Keeping the models shows that the measure would see a leak.
    siskin_model *models[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) models[i] = load_and_generate(arguments[1]);
    long kept = resident_kb() - before;
    for (int i = 0; i < ROUNDS; i++) siskin_model_free(models[i]);

    printf("%d rounds add %ld KB, or %ld KB if no model is freed\n", ROUNDS, freed, kept);
    CHECK(freed < ALLOWED_KB && kept > 10 * ALLOWED_KB);
    return 0;
}
