// Types, tensors, and GGUF files.

#define _POSIX_C_SOURCE 200809L

#include <fcntl.h>
#include <sys/stat.h>

#include "graphs.h"

#define TYPE(name) {SISKIN_TYPE_##name, #name}

static double worst_error(const float *values, const float *original, int count) {
    double worst = 0;
    EACH(i, count) worst = fmax(worst, fabs(values[i] - original[i]));
    return worst;
}

static void each_type_has_its_name(void) {
    const struct {
        uint32_t id;
        const char *name;
    } types[] = {
        TYPE(F32), TYPE(F16), TYPE(Q4_0), TYPE(Q4_1), TYPE(Q5_0), TYPE(Q5_1), TYPE(Q8_0),
        TYPE(Q2_K), TYPE(Q3_K), TYPE(Q4_K), TYPE(Q5_K), TYPE(Q6_K), TYPE(IQ2_XXS), TYPE(IQ2_XS),
        TYPE(IQ3_XXS), TYPE(IQ1_S), TYPE(IQ4_NL), TYPE(IQ3_S), TYPE(IQ2_S), TYPE(IQ4_XS),
        TYPE(IQ1_M), TYPE(BF16), TYPE(TQ1_0), TYPE(TQ2_0), TYPE(MXFP4), TYPE(Q1_0), TYPE(Q2_0),
    };
    size_t known = 0;
    uint32_t id;
    for (id = 0; id < 100; id++) known += *siskin_type_name(id) != 0;
    CHECK(known == COUNT(types));
    for (size_t i = 0; i < COUNT(types); i++) {
        OK(siskin_type_from_name(types[i].name, &id));
        CHECK(id == types[i].id && !strcmp(siskin_type_name(id), types[i].name));
    }
    CHECK(siskin_type_block_length(SISKIN_TYPE_Q4_K) == 256);
    CHECK(siskin_type_row_bytes(SISKIN_TYPE_Q4_0, 64) == 36);
    CHECK(!siskin_type_row_bytes(SISKIN_TYPE_Q4_0, 40));
    CHECK(siskin_type_can_quantize(SISKIN_TYPE_Q6_K) && !siskin_type_can_quantize(99));
    FAILS(siskin_type_from_name("Q9", &id), INVALID_INPUT, "Q9");
}

static void arrays_are_quantised_and_dequantised(void) {
    // A block of Q8_0 is a scale in f16, here a half, and 32 signed bytes.
    uint8_t block[34] = {0x00, 0x38}, bytes[144];
    float values[256], importance[256];
    EACH(i, 32) block[2 + i] = (uint8_t)(127 - 8 * i);
    OK(siskin_type_dequantize(SISKIN_TYPE_Q8_0, block, sizeof block, values, 32));
    EACH(i, 32) CHECK(values[i] == (127 - 8 * i) / 2.0);
    OK(siskin_type_quantize(SISKIN_TYPE_Q8_0, values, NULL, 32, bytes, sizeof bytes));
    CHECK(!memcmp(bytes, block, sizeof block));

    double errors[2];
    EACH(i, 256) importance[i] = i % 32 ? 1e-3f : 1e3f;
    EACH(weighted, 2) {
        OK(siskin_type_quantize(SISKIN_TYPE_Q4_K, A, weighted ? importance : NULL, 256, bytes,
                                144));
        OK(siskin_type_dequantize(SISKIN_TYPE_Q4_K, bytes, 144, values, 256));
        CHECK(worst_error(values, A, 256) < 0.3);
        errors[weighted] = 0;
        EACH(i, 8) errors[weighted] += fabs(values[32 * i] - A[32 * i]);
    }
    CHECK(errors[1] < errors[0]);

    FAILS(siskin_type_quantize(SISKIN_TYPE_Q4_K, A, NULL, 256, bytes, 143), INVALID_INPUT, "144");
    FAILS(siskin_type_quantize(SISKIN_TYPE_Q4_K, A, NULL, 40, bytes, 144), INVALID_INPUT, "40");
    FAILS(siskin_type_dequantize(99, bytes, 144, values, 256), UNSUPPORTED, "99");
    FAILS(siskin_type_dequantize(SISKIN_TYPE_Q4_K, bytes, 144, NULL, 256), INVALID_INPUT, "NULL");
}

static void tensors_keep_their_values(void) {
    const uint16_t halves[] = {0x3c00, 0xc000};
    float values[MOST];
    siskin_tensor *plain = tensor(A, SIZES(32, 64)), *other;
    OK(siskin_tensor_to_f32(plain, values, MOST));
    CHECK(worst_error(values, A, MOST) == 0);
    OK(siskin_context_quantize(context, plain, SISKIN_TYPE_Q8_0, &other));
    OK(siskin_tensor_to_f32(other, values, MOST));
    CHECK(worst_error(values, A, MOST) < 0.005 && siskin_tensor_type(other) == SISKIN_TYPE_Q8_0);
    CHECK(siskin_tensor_rank(other) == 2 && siskin_tensor_shape(other)[1] == 64);
    CHECK(siskin_tensor_memory_bytes(other) < siskin_tensor_memory_bytes(plain));
    siskin_tensor_free(other);

    OK(siskin_context_tensor_from_bytes(context, SIZES(2), SISKIN_TYPE_F16, halves, 4, &other));
    EQUALS(siskin_graph_constant(g, other), 1, -2);
    siskin_tensor_free(other);
    FAILS(siskin_tensor_to_f32(plain, values, MOST - 1), INVALID_INPUT, "2048");
    FAILS(siskin_context_tensor(context, SIZES(32, 64), A, MOST - 1, &other), INVALID_INPUT, "");
    siskin_tensor_free(plain);
}

static siskin_gguf_writer *new_writer(void) {
    siskin_gguf_writer *writer;
    OK(siskin_gguf_writer_new(&writer));
    return writer;
}

// Saves a file, frees the writer, and opens the file.
static siskin_gguf *reopen(siskin_gguf_writer *writer, siskin_tensor_callback callback) {
    siskin_gguf *file;
    OK(siskin_gguf_writer_save(writer, "file.gguf", callback, B));
    siskin_gguf_writer_free(writer);
    OK(siskin_gguf_open("file.gguf", &file));
    return file;
}

static void a_file_has_the_bytes_of_the_format(void) {
    // One tensor and one key. The key "k" is the u16 7. The tensor "t" is 1 by 2 of F16, at 0.
    const char expected[] = "GGUF\3\0\0\0\1\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0"
                            "\1\0\0\0\0\0\0\0k\2\0\0\0\7\0"
                            "\1\0\0\0\0\0\0\0t\2\0\0\0\2\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0"
                            "\1\0\0\0\0\0\0\0\0\0\0\0";
    char found[100];
    siskin_gguf_writer *writer = new_writer();
    OK(siskin_gguf_writer_set(writer, "k", SISKIN_VALUE_U16, &(uint16_t){7}));
    OK(siskin_gguf_writer_add_tensor(writer, "t", SIZES(1, 2), SISKIN_TYPE_F16, "abcd", 4));
    siskin_gguf_free(reopen(writer, NULL));

    siskin_gguf *file;
    int descriptor = open("file.gguf", O_RDONLY);
    CHECK(descriptor >= 0 && read(descriptor, found, 100) == 100);
    CHECK(!memcmp(found, expected, sizeof expected - 1) && !memcmp(found + 96, "abcd", 4));
    OK(siskin_gguf_open_fd(descriptor, 0, 0, &file));
    CHECK(!close(descriptor) && siskin_gguf_version(file) == 3);
    siskin_gguf_free(file);
}

static void metadata_is_written_copied_and_read(void) {
    const char *words[] = {"a\0b", ""}, *texts[2];
    const size_t word_lengths[] = {3, 0};
    siskin_gguf_writer *writer = new_writer();
    OK(siskin_gguf_writer_set(writer, "layers", SISKIN_VALUE_I32, &(int32_t){300}));
    OK(siskin_gguf_writer_set(writer, "flag", SISKIN_VALUE_BOOL, &(bool){true}));
    OK(siskin_gguf_writer_set_array(writer, "scores", SISKIN_VALUE_F32, A, 3));
    OK(siskin_gguf_writer_set_string(writer, "name", TEXT("tern")));
    OK(siskin_gguf_writer_set_strings(writer, "words", words, word_lengths, 2));
    OK(siskin_gguf_writer_set_string(writer, "spare", NULL, 0));
    FAILS(siskin_gguf_writer_set(writer, "k", SISKIN_VALUE_STRING, ""), INVALID_INPUT, "number");
    siskin_gguf *file = reopen(writer, NULL);
    writer = new_writer();
    OK(siskin_gguf_writer_copy_metadata(writer, file));
    OK(siskin_gguf_writer_remove(writer, "spare"));
    siskin_gguf_free(file);
    file = reopen(writer, NULL);

    uint64_t layers;
    uint32_t type;
    uint8_t small;
    bool flag, is_array;
    double scores[3];
    char name[8];
    size_t count, lengths[2];
    CHECK(siskin_gguf_key_count(file) == 5 && !strcmp(siskin_gguf_key_at(file, 1), "flag"));
    CHECK(siskin_gguf_contains(file, "name") && !siskin_gguf_contains(file, "spare"));
    OK(siskin_gguf_get_type(file, "layers", &type, &is_array));
    CHECK(type == SISKIN_VALUE_I32 && !is_array);
    OK(siskin_gguf_get_type(file, "words", &type, &is_array));
    CHECK(type == SISKIN_VALUE_STRING && is_array);
    OK(siskin_gguf_get(file, "layers", SISKIN_VALUE_U64, &layers));
    OK(siskin_gguf_get(file, "flag", SISKIN_VALUE_BOOL, &flag));
    OK(siskin_gguf_get_array(file, "scores", SISKIN_VALUE_F64, scores, 3, &count));
    CHECK(layers == 300 && flag && count == 3 && scores[2] == A[2]);
    OK(siskin_gguf_get_string(file, "name", name, sizeof name, &count));
    CHECK(!strcmp(name, "tern") && count == 4);
    OK(siskin_gguf_get_strings(file, "words", texts, lengths, 2, &count));
    CHECK(count == 2 && lengths[0] == 3 && !memcmp(texts[0], "a\0b", 3) && lengths[1] == 0);

    FAILS(siskin_gguf_get(file, "layers", SISKIN_VALUE_U8, &small), INVALID_FILE, "layers");
    FAILS(siskin_gguf_get(file, "spare", SISKIN_VALUE_U8, &small), INVALID_FILE, "spare");
    FAILS(siskin_gguf_get_array(file, "scores", SISKIN_VALUE_F64, scores, 2, &count), INVALID_INPUT,
          "3");
    siskin_gguf_free(file);
}

static void untyped_values_are_checked(void) {
    const uint8_t flags[] = {1, 2};
    siskin_gguf_writer *writer = new_writer();
    FAILS(siskin_gguf_writer_set_array(writer, "k", SISKIN_VALUE_BOOL, flags, 2), INVALID_INPUT,
          "0 or 1");
    FAILS(siskin_gguf_writer_set(writer, "k", SISKIN_VALUE_F32, (char *)A + 1), INVALID_INPUT,
          "aligned");
    siskin_gguf_writer_free(writer);
}

static void the_copy_of_a_split_file_is_no_shard(void) {
    const char *paths[] = {"a-00001-of-00002.gguf", "a-00002-of-00002.gguf"};
    siskin_gguf *file;
    siskin_gguf_writer *writer = new_writer();
    OK(siskin_gguf_writer_set_string(writer, "name", TEXT("tern")));
    OK(siskin_gguf_writer_set(writer, "split.count", SISKIN_VALUE_U16, &(uint16_t){2}));
    EACH(i, 2) {
        OK(siskin_gguf_writer_set(writer, "split.no", SISKIN_VALUE_U16, &(uint16_t){(uint16_t)i}));
        OK(siskin_gguf_writer_save(writer, paths[i], NULL, NULL));
    }
    siskin_gguf_writer_free(writer);

    OK(siskin_gguf_open(paths[0], &file));
    writer = new_writer();
    OK(siskin_gguf_writer_copy_metadata(writer, file));
    siskin_gguf_free(file);
    file = reopen(writer, NULL);
    CHECK(siskin_gguf_key_count(file) == 1 && siskin_gguf_contains(file, "name"));
    siskin_gguf_free(file);
}

static bool quantise(void *values, size_t index, void *bytes, size_t length) {
    CHECK(index == 1 && length == 8 * 34);
    OK(siskin_type_quantize(SISKIN_TYPE_Q8_0, values, NULL, 256, bytes, length));
    return true;
}

static bool refuse(void *values, size_t index, void *bytes, size_t length) {
    return !quantise(values, index, bytes, length);
}

// "table" is A, and "experts" are B, which the callback gives.
static siskin_gguf_writer *two_tensors(void) {
    siskin_gguf_writer *writer = new_writer();
    OK(siskin_gguf_writer_add_tensor(writer, "table", SIZES(3, 32), SISKIN_TYPE_F32, A, 384));
    OK(siskin_gguf_writer_add_tensor(writer, "experts", SIZES(2, 4, 32), SISKIN_TYPE_Q8_0, NULL,
                                     0));
    return writer;
}

static void tensors_are_written_and_read(void) {
    float values[256];
    uint32_t type;
    siskin_gguf *file = reopen(two_tensors(), quantise);
    const siskin_tensor_info *info = siskin_gguf_tensor(file, "experts");
    CHECK(siskin_gguf_tensor_count(file) == 2 && info == siskin_gguf_tensor_at(file, 1));
    CHECK(!siskin_gguf_tensor(file, "absent") && !siskin_gguf_tensor_at(file, 2));
    CHECK(!strcmp(siskin_tensor_info_name(info), "experts") && siskin_tensor_info_rank(info) == 3);
    CHECK(siskin_tensor_info_shape(info)[0] == 2 && siskin_tensor_info_value_count(info) == 256);
    OK(siskin_tensor_info_type(info, &type));
    OK(siskin_tensor_info_to_f32(info, values, 256));
    CHECK(type == SISKIN_TYPE_Q8_0 && siskin_tensor_info_byte_length(info) == 8 * 34);
    CHECK(worst_error(values, B, 256) < 0.005);

    info = siskin_gguf_tensor_at(file, 0);
    OK(siskin_tensor_info_read_at(info, 8, values, 4));
    CHECK(values[0] == A[2]);
    FAILS(siskin_tensor_info_read_at(info, 382, values, 4), INVALID_INPUT, "table");
    siskin_gguf_free(file);
}

static void a_failed_save_leaves_the_old_file(void) {
    siskin_gguf *file;
    siskin_gguf_writer *writer = two_tensors();
    FAILS(siskin_gguf_writer_add_tensor(writer, "t", SIZES(2), SISKIN_TYPE_F32, A, 4),
          INVALID_INPUT, "8 bytes");
    FAILS(siskin_gguf_writer_add_tensor(writer, "table", SIZES(1), SISKIN_TYPE_F32, A, 4),
          INVALID_INPUT, "taken");
    CHECK(!mkdir("folder", 0700));
    OK(siskin_gguf_writer_save(writer, "folder/old.gguf", quantise, B));
    FAILS(siskin_gguf_writer_save(writer, "folder/old.gguf", refuse, B), CANCELLED, "old.gguf");
    FAILS(siskin_gguf_writer_save(writer, "folder/old.gguf", NULL, NULL), INVALID_INPUT,
          "callback");
    FAILS(siskin_gguf_writer_save(writer, "absent/new.gguf", quantise, B), IO, "absent/new.gguf");
    CHECK(!mkfifo("pipe", 0600));
    FAILS(siskin_gguf_writer_save(writer, "pipe", quantise, B), INVALID_INPUT, "regular file");
    siskin_gguf_writer_free(writer);

    OK(siskin_gguf_open("folder/old.gguf", &file));
    siskin_gguf_free(file);
    CHECK(!truncate("folder/old.gguf", 200));
    FAILS(siskin_gguf_open("folder/old.gguf", &file), INVALID_FILE, "old.gguf");
    CHECK(!unlink("folder/old.gguf") && !rmdir("folder"));
}

static void note_progress(void *latest, uint64_t done, uint64_t total) {
    *(bool *)latest = done == total;
}

static void codebooks_are_expanded_on_request(void) {
    static const uint8_t blocks[16 * 74];
    const char *name = "matrix";
    size_t bytes[2];
    siskin_load_options *options;
    siskin_gguf_writer *writer = new_writer();
    OK(siskin_gguf_writer_add_tensor(writer, name, SIZES(16, 256), SISKIN_TYPE_IQ2_XS, blocks,
                                     sizeof blocks));
    siskin_gguf *file = reopen(writer, NULL);
    OK(siskin_load_options_new(&options));
    OK(siskin_load_options_set_on_cpu(options, true));
    for (int expand = 0; expand < 2; expand++) {
        siskin_tensor *tensor;
        OK(siskin_load_options_set_expand_codebooks(options, expand));
        OK(siskin_context_load_all(context, file, &name, 1, options, &tensor));
        bytes[expand] = siskin_tensor_memory_bytes(tensor);
        siskin_tensor_free(tensor);
    }
    CHECK(bytes[1] > bytes[0]);
    siskin_load_options_free(options);
    siskin_gguf_free(file);
}

static void loaded_tensors_outlive_their_file(void) {
    const char *names[] = {"table", "experts", "absent"};
    const uint32_t second[] = {1};
    bool is_done = false;
    siskin_tensor *tables[3], *both[3], *experts[2];
    siskin_load_options *options;
    siskin_cancel *cancel;
    siskin_gguf *file = reopen(two_tensors(), quantise);
    OK(siskin_cancel_new(&cancel));
    OK(siskin_load_options_new(&options));
    OK(siskin_load_options_set_progress(options, note_progress, &is_done));
    OK(siskin_load_options_set_packed_cache(options, "packed"));
    OK(siskin_load_options_set_on_cpu(options, true));
    OK(siskin_load_options_set_cancel(options, cancel));
    OK(siskin_context_load_all(context, file, names, 2, options, both));
    CHECK(is_done && !access("packed", F_OK));
    tables[0] = both[0];
    experts[0] = both[1];
    OK(siskin_context_load(context, file, "table", &tables[1]));
    OK(siskin_context_load_table(context, file, "table", &tables[2]));
    OK(siskin_context_load_experts(context, file, names + 1, 1, 1 << 20, &experts[1]));

    FAILS(siskin_context_load_all(context, file, names, 3, NULL, both), INVALID_FILE, "absent");
    CHECK(!both[0] && !both[2]);
    both[0] = tables[0];
    FAILS(siskin_context_load_all(context, file, NULL, 1, NULL, both), INVALID_INPUT, "names");
    CHECK(!both[0]);
    siskin_cancel_raise(cancel);
    FAILS(siskin_context_load_all(context, file, names, 1, options, both), CANCELLED, "");
    siskin_cancel_free(cancel);
    siskin_load_options_free(options);
    siskin_gguf_free(file);

    EACH(i, 32) wanted[i] = A[32 + i];
    EACH(i, 3) {
        siskin_node table = siskin_graph_constant(g, tables[i]);
        siskin_tensor_free(tables[i]);
        GIVES(siskin_node_rows(g, table, indices(second, SHAPE(1))), 32);
    }
    EACH(i, 4) wanted[i] = dot(C, B + (4 + i) * 32, 32);
    EACH(i, 2) {
        siskin_node x = floats(C, SHAPE(1, 32)), chosen = indices(second, SHAPE(1, 1));
        gives(siskin_node_expert_linear(g, x, experts[i], chosen), 4, 0.03, __LINE__);
        siskin_tensor_free(experts[i]);
    }
}

int main(int count, char **arguments) {
    void (*const tests[])(void) = {
        each_type_has_its_name,
        arrays_are_quantised_and_dequantised,
        tensors_keep_their_values,
        a_file_has_the_bytes_of_the_format,
        metadata_is_written_copied_and_read,
        untyped_values_are_checked,
        the_copy_of_a_split_file_is_no_shard,
        tensors_are_written_and_read,
        a_failed_save_leaves_the_old_file,
        codebooks_are_expanded_on_request,
        loaded_tensors_outlive_their_file,
    };
    begin(count, arguments);
    run_graph_tests(tests, COUNT(tests));
    return 0;
}
