#version 450
// Joins the partial results of attention. A thread takes a column of a query.

#include "common.glsl"
#include "queries.glsl"

layout(binding = SOURCE) readonly buffer Parts { float partials[]; };

void main() {
    uint row = GLOBAL_THREAD / SIZE, column = GLOBAL_THREAD % SIZE;
    if (!is_in_sequence(row / heads)) return;
    uint start = row_start(SOURCE, row), end = start + parts * PART_WORDS;
    float top = LOWEST, total = 0.0, sum = 0.0;
    for (uint at = start; at < end; at += PART_WORDS) top = max(top, partials[at + SIZE]);
    for (uint at = start; at < end; at += PART_WORDS) {
        float weight = exp2(partials[at + SIZE] - top);
        total += weight * partials[at + SIZE + 1];
        sum += weight * partials[at + column];
    }
    results[row_start(OUTPUT, row) + column] = total == 0.0 ? 0.0 : sum / total;
}
