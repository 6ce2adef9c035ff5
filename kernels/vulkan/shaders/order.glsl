// The order of top-k and of sorting. A candidate is a rank and a column.

// NaN ranks highest, and the zeros rank alike.
int rank(float x) {
    return is_nan(x) ? 0x7FFFFFFF : magnitude_bits(x) == 0 ? 0 : ordered(x);
}

bool precedes(ivec2 a, ivec2 b) {
    return a.x > b.x || (a.x == b.x && a.y < b.y);
}
