// Siskin's tensor library: describe a computation as a graph, plan it once, and run it many times.
//
// - The rules at the top of siskin.h hold here too. A context, a tensor and a GGUF file may also be
//   shared by threads.
// - Shapes list the outermost axis first, so ggml's ne[0] is the last. As an axis, -1 is the last.
// - Building a graph needs no checks. The graph keeps its first mistake, which siskin_graph_plan
//   returns, and does nothing after it.
// - In a struct of options, a field that is 0 has its default.

#ifndef SISKIN_TENSOR_H
#define SISKIN_TENSOR_H

// Made by `cargo xtask c-header`. Do not edit.

#include "siskin.h"

// The functions of siskin_node_unary. STEP is 1 above zero, ROUND takes halves away from zero, and
// the last two give the nearest values that those types hold.
#define SISKIN_UNARY_ABS 1

#define SISKIN_UNARY_SGN 2

#define SISKIN_UNARY_NEG 3

#define SISKIN_UNARY_STEP 4

#define SISKIN_UNARY_RELU 5

#define SISKIN_UNARY_ELU 6

#define SISKIN_UNARY_TANH 7

#define SISKIN_UNARY_SIGMOID 8

#define SISKIN_UNARY_HARD_SIGMOID 9

#define SISKIN_UNARY_HARD_SWISH 10

#define SISKIN_UNARY_SILU 11

#define SISKIN_UNARY_SOFTPLUS 12

#define SISKIN_UNARY_GELU_TANH 13

#define SISKIN_UNARY_GELU_ERF 14

#define SISKIN_UNARY_GELU_QUICK 15

#define SISKIN_UNARY_EXP 16

#define SISKIN_UNARY_LOG 17

#define SISKIN_UNARY_SQR 18

#define SISKIN_UNARY_SQRT 19

#define SISKIN_UNARY_SIN 20

#define SISKIN_UNARY_COS 21

#define SISKIN_UNARY_FLOOR 22

#define SISKIN_UNARY_CEIL 23

#define SISKIN_UNARY_ROUND 24

#define SISKIN_UNARY_ROUND_TO_F16 25

#define SISKIN_UNARY_ROUND_TO_BF16 26

// The comparisons of siskin_node_compare.
#define SISKIN_COMPARE_LESS 101

#define SISKIN_COMPARE_LESS_EQUAL 102

#define SISKIN_COMPARE_GREATER 103

#define SISKIN_COMPARE_GREATER_EQUAL 104

#define SISKIN_COMPARE_EQUAL 105

#define SISKIN_COMPARE_NOT_EQUAL 106

// The types of metadata have their numbers in GGUF files.
#define SISKIN_VALUE_U8 0

#define SISKIN_VALUE_I8 1

#define SISKIN_VALUE_U16 2

#define SISKIN_VALUE_I16 3

#define SISKIN_VALUE_U32 4

#define SISKIN_VALUE_I32 5

#define SISKIN_VALUE_F32 6

#define SISKIN_VALUE_BOOL 7

#define SISKIN_VALUE_STRING 8

#define SISKIN_VALUE_U64 10

#define SISKIN_VALUE_I64 11

#define SISKIN_VALUE_F64 12

// The types of tensors have their numbers in GGUF files, which are also ggml's.
#define SISKIN_TYPE_F32 0

#define SISKIN_TYPE_F16 1

#define SISKIN_TYPE_Q4_0 2

#define SISKIN_TYPE_Q4_1 3

#define SISKIN_TYPE_Q5_0 6

#define SISKIN_TYPE_Q5_1 7

#define SISKIN_TYPE_Q8_0 8

#define SISKIN_TYPE_Q2_K 10

#define SISKIN_TYPE_Q3_K 11

#define SISKIN_TYPE_Q4_K 12

#define SISKIN_TYPE_Q5_K 13

#define SISKIN_TYPE_Q6_K 14

#define SISKIN_TYPE_IQ2_XXS 16

#define SISKIN_TYPE_IQ2_XS 17

#define SISKIN_TYPE_IQ3_XXS 18

#define SISKIN_TYPE_IQ1_S 19

#define SISKIN_TYPE_IQ4_NL 20

#define SISKIN_TYPE_IQ3_S 21

#define SISKIN_TYPE_IQ2_S 22

#define SISKIN_TYPE_IQ4_XS 23

#define SISKIN_TYPE_IQ1_M 29

#define SISKIN_TYPE_BF16 30

#define SISKIN_TYPE_TQ1_0 34

#define SISKIN_TYPE_TQ2_0 35

#define SISKIN_TYPE_MXFP4 39

#define SISKIN_TYPE_Q1_0 41

#define SISKIN_TYPE_Q2_0 42

// Pads with one value.
#define SISKIN_PADDING_CONSTANT 0

// Pads with the value at the nearer end.
#define SISKIN_PADDING_EDGE 1

// Pads with a mirror image, in which the end itself does not appear again.
#define SISKIN_PADDING_REFLECT 2

// Pads with the values at the other end.
#define SISKIN_PADDING_WRAP 3

// The ways to resize, as in PyTorch's `interpolate`, with its `align_corners` or `antialias`.
#define SISKIN_INTERPOLATION_NEAREST 0

#define SISKIN_INTERPOLATION_LINEAR 1

#define SISKIN_INTERPOLATION_LINEAR_ALIGNED 2

#define SISKIN_INTERPOLATION_LINEAR_ANTIALIASED 3

#define SISKIN_INTERPOLATION_CUBIC 4

#define SISKIN_INTERPOLATION_CUBIC_ALIGNED 5

#define SISKIN_INTERPOLATION_CUBIC_ANTIALIASED 6

// The threads, the kernels and the GPU, if any, that tensors are loaded and plans are run with. It
// runs one pass or load at a time, and callers wait in order of arrival.
typedef struct siskin_context siskin_context;

// Settings to make a context with.
typedef struct siskin_context_options siskin_context_options;

// An open GGUF file, or all the shards of a split one. Whatever it gives out lasts as long as it.
typedef struct siskin_gguf siskin_gguf;

// A GGUF file that is being described.
typedef struct siskin_gguf_writer siskin_gguf_writer;

// A computation that is being described. Nothing is computed until its plan runs.
typedef struct siskin_graph siskin_graph;

// Settings for siskin_context_load_all.
typedef struct siskin_load_options siskin_load_options;

// A graph that is ready to run, with any sizes for its dims.
typedef struct siskin_plan siskin_plan;

// The steps of a plan in the order in which they run, each with its time.
typedef struct siskin_profile siskin_profile;

// The KV caches and recurrent state of one sequence. It fits any plan of the same context that
// declares the same state, in the same order.
typedef struct siskin_state siskin_state;

// An immutable array of weights, in the form that kernels read fastest. A quantised one feeds only
// products and row look-ups.
typedef struct siskin_tensor siskin_tensor;

// A tensor in a GGUF file, whose bytes are read on demand.
typedef struct siskin_tensor_info siskin_tensor_info;

// An array of floats, or of 32-bit indices, in a graph. It is a plain value that needs no freeing,
// and its fields are private.
typedef struct siskin_node {
  uint64_t graph;
  uint64_t index;
} siskin_node;

// The size of an axis of a node: a number, or what siskin_graph_dim has returned.
typedef int64_t siskin_size;

// A rotation that encodes positions. At position p, pair i turns by p * base ^ (-2i / size).
typedef struct siskin_rope {
  // How many of the first values of each head form pairs. It must be given.
  size_t size;
  // Pairs value 2i with 2i + 1. By default i goes with i + size / 2, as in GPT-NeoX.
  bool adjacent;
  // Default 10,000.
  float base;
  // A divisor for each pair's frequency: size / 2 values.
  const float *factors;
  // Divides every frequency, or with YaRN the slow ones. Default 1.
  float scale;
  // Turns on YaRN, for a model that was trained with this context.
  size_t original_context;
  // YaRN leaves alone the pairs that turn more often than this in that context. Default 32.
  float beta_fast;
  // It scales those that turn less often than this, and blends those between. Default 1.
  float beta_slow;
  // Lets the blend start and end between two pairs, as gpt-oss does.
  bool unrounded_ramp;
  // Multiplies the rotated values. Default 1, even with YaRN.
  float magnitude;
  // For positions of shape (tokens, axes), which of them turns each pair: size / 2 values.
  const size_t *axes;
  // Must be NULL. Later options will hang from it.
  const void *reserved;
} siskin_rope;

// A KV cache in a graph. It is a plain value, as a node is.
typedef struct siskin_cache {
  uint64_t graph;
  uint64_t index;
} siskin_cache;

// The options of a KV cache.
typedef struct siskin_cache_options {
  // Lets each token see only the last so many positions, its own included. Default all.
  size_t window;
  // How keys are stored: "f16", which is the default, "q8_0" or "q4_0".
  const char *key_type;
  // How values are.
  const char *value_type;
  // Must be NULL. Later options will hang from it.
  const void *reserved;
} siskin_cache_options;

// The options of attention.
typedef struct siskin_attention {
  // Multiplies each score before the softmax. Default 1 / sqrt(head size).
  float scale;
  // Turns each scaled score s into soft_cap * tanh(s / soft_cap).
  float soft_cap;
  // Only with a cache: for each head of the queries, a score that takes its share of the softmax
  // and has no value.
  const float *sinks;
  // The number of those.
  size_t sink_count;
  // Only with no cache: a query sees just the key at its own place, `before` keys before that,
  // and `after` after it. SIZE_MAX and 0 make a causal mask.
  bool has_window;
  size_t before;
  size_t after;
  // Must be NULL. Later options will hang from it.
  const void *reserved;
} siskin_attention;

// The window of a convolution or a pool. Each pair is for the height and the width. For a window
// over one axis, the second of every pair is 0.
typedef struct siskin_window {
  // How many taps it has.
  size_t size[2];
  // How far it moves from one result to the next. Default 1.
  size_t stride[2];
  // How far apart its taps are. Default 1.
  size_t dilation[2];
  // How far it may reach before the start.
  size_t padding_before[2];
  // How far it may reach past the end.
  size_t padding_after[2];
  // How much longer the result of a transposed convolution is.
  size_t output_padding[2];
  // The groups of channels that do not mix. Default 1.
  size_t groups;
  // Must be NULL. Later options will hang from it.
  const void *reserved;
} siskin_window;

// Fills `bytes` with the `length` bytes of the tensor that was added as number `index`, from 0.
// To stop the saving, it returns false.
typedef bool (*siskin_tensor_callback)(void *user_data, size_t index, void *bytes, size_t length);

// Some rows of a pass's token axis.
typedef struct siskin_sequence {
  // The sequence that they continue, or NULL for a whole one whose state is not kept.
  struct siskin_state *state;
  // The number of rows.
  size_t tokens;
} siskin_sequence;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Each token's position in its own sequence, as indices from 0. `tokens` is the graph's token
// axis, on which the sequences of a pass lie end to end.
struct siskin_node siskin_graph_positions(struct siskin_graph *graph, siskin_size tokens);

// Rotates heads of shape (tokens, heads, size) by their positions, which are indices.
struct siskin_node siskin_node_rope(struct siskin_graph *graph,
                                    struct siskin_node x,
                                    struct siskin_node positions,
                                    const struct siskin_rope *rope);

// Appends keys and values, both of shape (tokens, heads, size), to those in each sequence's state.
// The options may be NULL.
struct siskin_cache siskin_graph_cache(struct siskin_graph *graph,
                                       struct siskin_node keys,
                                       struct siskin_node values,
                                       const struct siskin_cache_options *options);

// Causal attention: each token's queries, of shape (tokens, heads, size), see the cache up to and
// including that token. They may have a multiple of its heads (GQA). Here and below, the options
// may be NULL.
struct siskin_node siskin_node_attention(struct siskin_graph *graph,
                                         struct siskin_node queries,
                                         struct siskin_cache cache,
                                         const struct siskin_attention *options);

// The same for only some tokens of the pass. `rows` holds the index on the token axis of each row
// of the queries.
struct siskin_node siskin_node_attention_at(struct siskin_graph *graph,
                                            struct siskin_node queries,
                                            struct siskin_node rows,
                                            struct siskin_cache cache,
                                            const struct siskin_attention *options);

// Attention with no cache, as in an encoder. Keys and values are (any number, heads or a divisor
// of that, size). Where all three lie on the token axis, each sequence sees only itself.
struct siskin_node siskin_node_attend(struct siskin_graph *graph,
                                      struct siskin_node queries,
                                      struct siskin_node keys,
                                      struct siskin_node values,
                                      const struct siskin_attention *options);

// The same, with a bias that is added to the scores, and broadcasts to (heads, queries, keys).
// Negative infinity hides a key, and only that keeps sequences apart.
struct siskin_node siskin_node_attend_biased(struct siskin_graph *graph,
                                             struct siskin_node queries,
                                             struct siskin_node keys,
                                             struct siskin_node values,
                                             struct siskin_node bias,
                                             const struct siskin_attention *options);

// Starts the threads and opens the device. It is an error if the machine lacks the tier, the cores
// or the device.
siskin_error *siskin_context_new(const struct siskin_context_options *options,
                                 struct siskin_context **out);

// Makes a context without the GPU, which shares this one's threads.
siskin_error *siskin_context_cpu(const struct siskin_context *context, struct siskin_context **out);

// The number of threads, the caller's included.
size_t siskin_context_threads(const struct siskin_context *context);

// The name of the tier of kernels in use. It lasts as long as the handle.
const char *siskin_context_kernels(const struct siskin_context *context);

// Where it runs, such as "cpu" or "vulkan:0". The text lasts as long as the handle.
const char *siskin_context_device(const struct siskin_context *context);

// Frees the handle. The threads go with the last of its graphs and plans.
void siskin_context_free(struct siskin_context *context);

// Makes options for the fastest kernels, on all the fast cores.
siskin_error *siskin_context_options_new(struct siskin_context_options **out);

// The number of threads, the caller's included. It never changes a result.
siskin_error *siskin_context_options_set_threads(struct siskin_context_options *options,
                                                 size_t threads);

// Pins a tier of kernels, such as "neon".
siskin_error *siskin_context_options_set_kernels(struct siskin_context_options *options,
                                                 const char *name);

// Keeps the threads on some cores, given in hexadecimal: "0xf0" is cores 4 to 7.
siskin_error *siskin_context_options_set_cpu_mask(struct siskin_context_options *options,
                                                  const char *mask);

// Where tensors are kept and plans are run: "cpu", "vulkan" or "vulkan:N". siskin_gpus_new lists
// the GPUs.
siskin_error *siskin_context_options_set_device(struct siskin_context_options *options,
                                                const char *name);

// Leaves each pass of fewer tokens to the CPU. It needs a GPU that shares memory with it.
siskin_error *siskin_context_options_set_min_gpu_tokens(struct siskin_context_options *options,
                                                        size_t tokens);

// A folder for the GPU's compiled kernels, so that later plans start sooner.
siskin_error *siskin_context_options_set_pipeline_cache(struct siskin_context_options *options,
                                                        const char *folder);

// Frees options.
void siskin_context_options_free(struct siskin_context_options *options);

// A convolution of (..., the window's axes, channels), with weights of shape (outputs, channels /
// groups, the window's size).
struct siskin_node siskin_node_conv(struct siskin_graph *graph,
                                    struct siskin_node x,
                                    const struct siskin_tensor *weights,
                                    const struct siskin_window *window);

// A transposed convolution, with weights of shape (channels, outputs / groups, the window's size).
// It drops the padding from its result.
struct siskin_node siskin_node_conv_transpose(struct siskin_graph *graph,
                                              struct siskin_node x,
                                              const struct siskin_tensor *weights,
                                              const struct siskin_window *window);

// What the window covers at each place, as one row: its taps in order, each with all its channels.
struct siskin_node siskin_node_patches(struct siskin_graph *graph,
                                       struct siskin_node x,
                                       const struct siskin_window *window);

// The largest value under the window, which never lies in the padding.
struct siskin_node siskin_node_max_pool(struct siskin_graph *graph,
                                        struct siskin_node x,
                                        const struct siskin_window *window);

// The mean under the window. The padding counts, as zeros.
struct siskin_node siskin_node_mean_pool(struct siskin_graph *graph,
                                         struct siskin_node x,
                                         const struct siskin_window *window);

// Applies one of the SISKIN_UNARY functions to each value.
struct siskin_node siskin_node_unary(struct siskin_graph *graph,
                                     int32_t function,
                                     struct siskin_node x);

// x above zero, and slope * x elsewhere.
struct siskin_node siskin_node_leaky_relu(struct siskin_graph *graph,
                                          struct siskin_node x,
                                          float slope);

// Keeps each value within two bounds.
struct siskin_node siskin_node_clamp(struct siskin_graph *graph,
                                     struct siskin_node x,
                                     float low,
                                     float high);

// Indices or positions as the nearest floats.
struct siskin_node siskin_node_to_f32(struct siskin_graph *graph, struct siskin_node x);

// Floats as indices. Fractions are dropped, NaN gives 0, and what is out of range gives the nearer
// end.
struct siskin_node siskin_node_to_u32(struct siskin_graph *graph, struct siskin_node x);

// a + b. This and the other operations on pairs broadcast as NumPy does: shapes are lined up at
// their last axes, and an axis that is absent or of size 1 is repeated.
struct siskin_node siskin_node_add(struct siskin_graph *graph,
                                   struct siskin_node a,
                                   struct siskin_node b);

// a - b.
struct siskin_node siskin_node_sub(struct siskin_graph *graph,
                                   struct siskin_node a,
                                   struct siskin_node b);

// a * b, value by value.
struct siskin_node siskin_node_mul(struct siskin_graph *graph,
                                   struct siskin_node a,
                                   struct siskin_node b);

// a / b.
struct siskin_node siskin_node_div(struct siskin_graph *graph,
                                   struct siskin_node a,
                                   struct siskin_node b);

// The smaller of each pair, or NaN if either is.
struct siskin_node siskin_node_minimum(struct siskin_graph *graph,
                                       struct siskin_node a,
                                       struct siskin_node b);

// The larger of each pair, or NaN if either is.
struct siskin_node siskin_node_maximum(struct siskin_graph *graph,
                                       struct siskin_node a,
                                       struct siskin_node b);

// 1 where one of the SISKIN_COMPARE values holds between a and b, and 0 elsewhere.
struct siskin_node siskin_node_compare(struct siskin_graph *graph,
                                       int32_t comparison,
                                       struct siskin_node a,
                                       struct siskin_node b);

// `then` where the condition is not 0, and elsewhere `otherwise`. A NaN on the side that is not
// chosen has no effect.
struct siskin_node siskin_node_select(struct siskin_graph *graph,
                                      struct siskin_node condition,
                                      struct siskin_node then,
                                      struct siskin_node otherwise);

// Reads and checks the metadata and the list of tensors. Any shard of a split file opens all of
// it.
siskin_error *siskin_gguf_open(const char *path, struct siskin_gguf **out);

// The same from a part of an open file, as for siskin_model_open_fd.
siskin_error *siskin_gguf_open_fd(int fd,
                                  uint64_t offset,
                                  uint64_t length,
                                  struct siskin_gguf **out);

// The version of the format.
uint32_t siskin_gguf_version(const struct siskin_gguf *file);

// The number of keys.
size_t siskin_gguf_key_count(const struct siskin_gguf *file);

// A key, in the file's order.
const char *siskin_gguf_key_at(const struct siskin_gguf *file, size_t index);

// The number of tensors.
size_t siskin_gguf_tensor_count(const struct siskin_gguf *file);

// A tensor, in the file's order.
const struct siskin_tensor_info *siskin_gguf_tensor_at(const struct siskin_gguf *file,
                                                       size_t index);

// The tensor that has a name, or NULL.
const struct siskin_tensor_info *siskin_gguf_tensor(const struct siskin_gguf *file,
                                                    const char *name);

// Frees the handle. Tensors that were loaded from it stay usable.
void siskin_gguf_free(struct siskin_gguf *file);

// Its name, such as "blk.0.ffn_up.weight".
const char *siskin_tensor_info_name(const struct siskin_tensor_info *info);

// The number of its axes.
size_t siskin_tensor_info_rank(const struct siskin_tensor_info *info);

// Their sizes, outermost first: the reverse of their order in the file.
const size_t *siskin_tensor_info_shape(const struct siskin_tensor_info *info);

// Their product.
uint64_t siskin_tensor_info_value_count(const struct siskin_tensor_info *info);

// Its size in the file, or 0 if its type is unknown.
uint64_t siskin_tensor_info_byte_length(const struct siskin_tensor_info *info);

// Gives one of the SISKIN_TYPE values, or an error that names a type which this version cannot
// read.
siskin_error *siskin_tensor_info_type(const struct siskin_tensor_info *info, uint32_t *out);

// Reads `length` of its bytes, from `offset` on.
siskin_error *siskin_tensor_info_read_at(const struct siskin_tensor_info *info,
                                         uint64_t offset,
                                         void *bytes,
                                         size_t length);

// Reads and decodes all of it. `capacity` counts floats.
siskin_error *siskin_tensor_info_to_f32(const struct siskin_tensor_info *info,
                                        float *values,
                                        size_t capacity);

// Makes a file with no keys and no tensors.
siskin_error *siskin_gguf_writer_new(struct siskin_gguf_writer **out);

// Adds a key, or replaces its value, with a number or a Boolean of one of the SISKIN_VALUE types.
siskin_error *siskin_gguf_writer_set(struct siskin_gguf_writer *writer,
                                     const char *key,
                                     uint32_t value_type,
                                     const void *value);

// The same with an array of them.
siskin_error *siskin_gguf_writer_set_array(struct siskin_gguf_writer *writer,
                                           const char *key,
                                           uint32_t value_type,
                                           const void *values,
                                           size_t count);

// The same with a string.
siskin_error *siskin_gguf_writer_set_string(struct siskin_gguf_writer *writer,
                                            const char *key,
                                            const char *text,
                                            size_t length);

// The same with an array of strings.
siskin_error *siskin_gguf_writer_set_strings(struct siskin_gguf_writer *writer,
                                             const char *key,
                                             const char *const *texts,
                                             const size_t *lengths,
                                             size_t count);

// Sets every key that a file has, but for those that start with "split.", which would make the new
// file a shard.
siskin_error *siskin_gguf_writer_copy_metadata(struct siskin_gguf_writer *writer,
                                               const struct siskin_gguf *file);

// Removes a key, if it is there.
siskin_error *siskin_gguf_writer_remove(struct siskin_gguf_writer *writer, const char *key);

// Adds the next tensor, and copies its `length` bytes. If `bytes` is NULL and `length` is 0,
// saving asks its callback for them, so that only one tensor is in memory at a time.
siskin_error *siskin_gguf_writer_add_tensor(struct siskin_gguf_writer *writer,
                                            const char *name,
                                            const size_t *shape,
                                            size_t rank,
                                            uint32_t tensor_type,
                                            const void *bytes,
                                            size_t length);

// Writes the file, which appears whole or not at all, and replaces any other of that name. The
// callback may be NULL if every tensor was added with its bytes, and may not use the writer.
siskin_error *siskin_gguf_writer_save(const struct siskin_gguf_writer *writer,
                                      const char *path,
                                      siskin_tensor_callback callback,
                                      void *user_data);

// Frees a writer.
void siskin_gguf_writer_free(struct siskin_gguf_writer *writer);

// Makes an empty graph, whose plans will run on this context.
siskin_error *siskin_graph_new(const struct siskin_context *context, struct siskin_graph **out);

// A size that each run decides, such as a number of tokens. The same name gives the same one. It
// is negative, and no number to compute with.
siskin_size siskin_graph_dim(struct siskin_graph *graph, const char *name);

// Floats that siskin_plan_set_f32 supplies. A shape has up to six axes.
struct siskin_node siskin_graph_input_f32(struct siskin_graph *graph,
                                          const char *name,
                                          const siskin_size *shape,
                                          size_t rank);

// Indices that siskin_plan_set_u32 supplies.
struct siskin_node siskin_graph_input_u32(struct siskin_graph *graph,
                                          const char *name,
                                          const siskin_size *shape,
                                          size_t rank);

// A tensor as a node.
struct siskin_node siskin_graph_constant(struct siskin_graph *graph,
                                         const struct siskin_tensor *tensor);

// One value with no axes, as an operand of any elementwise operation.
struct siskin_node siskin_graph_scalar(struct siskin_graph *graph, float value);

// One value in every place of a shape.
struct siskin_node siskin_graph_full(struct siskin_graph *graph,
                                     const siskin_size *shape,
                                     size_t rank,
                                     float value);

// The floats 0, 1, 2 and so on, `length` of them.
struct siskin_node siskin_graph_arange(struct siskin_graph *graph, siskin_size length);

// Keeps a node's values for siskin_plan_get_f32 or siskin_plan_get_u32.
void siskin_graph_output(struct siskin_graph *graph, const char *name, struct siskin_node x);

// Returns the graph's first mistake so far, if any. It is for finding the line that made one.
siskin_error *siskin_graph_check(const struct siskin_graph *graph);

// Frees a graph. Its plans stay usable.
void siskin_graph_free(struct siskin_graph *graph);

// The number of a node's axes.
size_t siskin_node_rank(struct siskin_graph *graph, struct siskin_node x);

// The size of one of them, which may be a dim.
siskin_size siskin_node_size(struct siskin_graph *graph, struct siskin_node x, ptrdiff_t axis);

// Reads and packs one tensor of a file.
siskin_error *siskin_context_load(const struct siskin_context *context,
                                  const struct siskin_gguf *file,
                                  const char *name,
                                  struct siskin_tensor **out);

// Loads `count` tensors into the array `out`, faster than one by one. They share their memory,
// which goes with the last of them. The options may be NULL.
siskin_error *siskin_context_load_all(const struct siskin_context *context,
                                      const struct siskin_gguf *file,
                                      const char *const *names,
                                      size_t count,
                                      const struct siskin_load_options *options,
                                      struct siskin_tensor **out);

// Makes a matrix that serves only for siskin_node_rows. It stays in the file, and so takes no
// memory and no time to load.
siskin_error *siskin_context_load_table(const struct siskin_context *context,
                                        const struct siskin_gguf *file,
                                        const char *name,
                                        struct siskin_tensor **out);

// Makes stacks of experts for siskin_node_expert_linear that stay in the file. Each expert is
// packed when a pass chooses it, and all are kept within `budget` bytes.
siskin_error *siskin_context_load_experts(const struct siskin_context *context,
                                          const struct siskin_gguf *file,
                                          const char *const *names,
                                          size_t count,
                                          uint64_t budget,
                                          struct siskin_tensor **out);

// Makes options that hold the defaults.
siskin_error *siskin_load_options_new(struct siskin_load_options **out);

// A flag that makes loading fail with SISKIN_ERROR_CANCELLED.
siskin_error *siskin_load_options_set_cancel(struct siskin_load_options *options,
                                             const siskin_cancel *cancel);

// Reports on loading, on the calling thread. The callback may not use the context.
siskin_error *siskin_load_options_set_progress(struct siskin_load_options *options,
                                               siskin_progress_callback callback,
                                               void *user_data);

// A folder in which to keep the packed tensors, as for siskin_model_options_set_packed_cache.
siskin_error *siskin_load_options_set_packed_cache(struct siskin_load_options *options,
                                                   const char *folder);

// Holds IQ1, IQ2 and IQ3 as 4-bit codes, as for siskin_model_options_set_expand_codebooks.
siskin_error *siskin_load_options_set_expand_codebooks(struct siskin_load_options *options,
                                                       bool expand);

// Keeps the tensors, and the operations that use them, on the CPU. This is how a network that is
// too large for a GPU is split.
siskin_error *siskin_load_options_set_on_cpu(struct siskin_load_options *options, bool on_cpu);

// Frees options.
void siskin_load_options_free(struct siskin_load_options *options);

// Whether the file has a key.
bool siskin_gguf_contains(const struct siskin_gguf *file, const char *key);

// Gives the SISKIN_VALUE type of a key's value, or of its items, and whether it is an array.
siskin_error *siskin_gguf_get_type(const struct siskin_gguf *file,
                                   const char *key,
                                   uint32_t *value_type,
                                   bool *is_array);

// Reads a number or a Boolean into `value`, which has the type `value_type`. An integer may be
// read as any integer that it fits, and any number as a float.
siskin_error *siskin_gguf_get(const struct siskin_gguf *file,
                              const char *key,
                              uint32_t value_type,
                              void *value);

// The same for an array, whose number of items goes to `count`. If `values` is NULL, they are only
// counted. Too little `capacity` is an error that still sets `count`.
siskin_error *siskin_gguf_get_array(const struct siskin_gguf *file,
                                    const char *key,
                                    uint32_t value_type,
                                    void *values,
                                    size_t capacity,
                                    size_t *count);

// Writes a string and a NUL to `text`, and its length without the NUL to `length`. If `text` is
// NULL, it is only measured. The bytes are the file's, and need not be UTF-8.
siskin_error *siskin_gguf_get_string(const struct siskin_gguf *file,
                                     const char *key,
                                     char *text,
                                     size_t capacity,
                                     size_t *length);

// Writes where each string of an array starts, and its length. They do not end in NUL, and last
// as long as the file. If `texts` is NULL, they are only counted.
siskin_error *siskin_gguf_get_strings(const struct siskin_gguf *file,
                                      const char *key,
                                      const char **texts,
                                      size_t *lengths,
                                      size_t capacity,
                                      size_t *count);

// Decides how to compute a graph's outputs, or returns its first mistake.
siskin_error *siskin_graph_plan(const struct siskin_graph *graph, struct siskin_plan **out);

// Copies in the values of an input, which keeps them until it is set again. Their number decides
// the size of its dim.
siskin_error *siskin_plan_set_f32(struct siskin_plan *plan,
                                  const char *name,
                                  const float *values,
                                  size_t count);

// The same for indices.
siskin_error *siskin_plan_set_u32(struct siskin_plan *plan,
                                  const char *name,
                                  const uint32_t *values,
                                  size_t count);

// Gives the size of a dim that the inputs cannot decide, as when one has two.
siskin_error *siskin_plan_set_dim(struct siskin_plan *plan, const char *name, size_t size);

// Computes the outputs. If the graph has a token axis, all of it is one new sequence.
siskin_error *siskin_plan_run(struct siskin_plan *plan);

// Gives an output of the last run, its last axis contiguous, and the number of its values. They
// last until the plan runs again, gives its memory back or is freed.
siskin_error *siskin_plan_get_f32(const struct siskin_plan *plan,
                                  const char *name,
                                  const float **values,
                                  size_t *count);

// The same for indices.
siskin_error *siskin_plan_get_u32(const struct siskin_plan *plan,
                                  const char *name,
                                  const uint32_t **values,
                                  size_t *count);

// Writes the shape of an output in the last run, and the number of its axes, which is at most six.
// If `shape` is NULL, they are only counted.
siskin_error *siskin_plan_shape(const struct siskin_plan *plan,
                                const char *name,
                                size_t *shape,
                                size_t capacity,
                                size_t *rank);

// The size of the arena that holds the intermediates and the outputs. It grows with the largest
// run.
size_t siskin_plan_arena_bytes(const struct siskin_plan *plan);

// Frees the arena, and any experts that were read from a file, and says how many bytes they were.
size_t siskin_plan_release_memory(struct siskin_plan *plan);

// Writes the steps and what flows between them in Graphviz's DOT language, as
// siskin_model_detokenize writes its text.
siskin_error *siskin_plan_to_graphviz(const struct siskin_plan *plan,
                                      char *text,
                                      size_t capacity,
                                      size_t *length);

// Starts or stops timing each step, and clears the times so far.
siskin_error *siskin_plan_set_profiling(struct siskin_plan *plan, bool is_on);

// Takes the times so far.
siskin_error *siskin_plan_profile(const struct siskin_plan *plan, struct siskin_profile **out);

// Frees a plan.
void siskin_plan_free(struct siskin_plan *plan);

// The number of steps.
size_t siskin_profile_count(const struct siskin_profile *profile);

// The operations that a step runs, in words that may change. They last as long as the handle.
const char *siskin_profile_name(const struct siskin_profile *profile, size_t index);

// The number of times that it ran.
uint64_t siskin_profile_runs(const struct siskin_profile *profile, size_t index);

// The seconds that those runs took together.
double siskin_profile_seconds(const struct siskin_profile *profile, size_t index);

// Frees a profile.
void siskin_profile_free(struct siskin_profile *profile);

// Multiplies each row by weights of shape (outputs, inputs). Add a bias afterwards.
struct siskin_node siskin_node_linear(struct siskin_graph *graph,
                                      struct siskin_node x,
                                      const struct siskin_tensor *weights);

// The matrix product, by NumPy's rules. Axes before the last two are batches, which broadcast.
struct siskin_node siskin_node_matmul(struct siskin_graph *graph,
                                      struct siskin_node a,
                                      struct siskin_node b);

// The product of a MoE layer. `experts` is (experts, outputs, inputs), and `chosen` holds indices
// into it, of shape (tokens, k). x is (tokens, inputs) or (tokens, k, inputs), and the result is
// (tokens, k, outputs).
struct siskin_node siskin_node_expert_linear(struct siskin_graph *graph,
                                             struct siskin_node x,
                                             const struct siskin_tensor *experts,
                                             struct siskin_node chosen);

// Multiplies each head of (tokens, heads, inputs) by its own matrix of (heads, outputs, inputs).
struct siskin_node siskin_node_head_linear(struct siskin_graph *graph,
                                           struct siskin_node x,
                                           const struct siskin_tensor *weights);

// Convolves each channel of (tokens, channels) with its row of (channels, taps). The last tap
// multiplies the token itself, and the others those before it in its sequence.
struct siskin_node siskin_node_causal_conv(struct siskin_graph *graph,
                                           struct siskin_node x,
                                           const struct siskin_tensor *weights);

// The gated delta rule. At each token, a value head's matrix S becomes decay * S, gains strength *
// (v - S k) k', and gives S q. Queries and keys are (tokens, A, n), values and the result (tokens,
// B, m), and the other two (tokens, B). Value head j reads head j % A.
struct siskin_node siskin_node_delta_rule(struct siskin_graph *graph,
                                          struct siskin_node queries,
                                          struct siskin_node keys,
                                          struct siskin_node values,
                                          struct siskin_node decay,
                                          struct siskin_node strength);

// Mamba-2's selective scan, in which S becomes decay * S + step * v k'. The shapes are the same,
// but value head j reads head j / (B / A).
struct siskin_node siskin_node_selective_scan(struct siskin_graph *graph,
                                              struct siskin_node queries,
                                              struct siskin_node keys,
                                              struct siskin_node values,
                                              struct siskin_node decay,
                                              struct siskin_node step);

// The sum along an axis, which is dropped.
struct siskin_node siskin_node_sum(struct siskin_graph *graph,
                                   struct siskin_node x,
                                   ptrdiff_t axis);

// The mean along an axis, which is dropped.
struct siskin_node siskin_node_mean(struct siskin_graph *graph,
                                    struct siskin_node x,
                                    ptrdiff_t axis);

// The smallest value along an axis, which is dropped.
struct siskin_node siskin_node_min(struct siskin_graph *graph,
                                   struct siskin_node x,
                                   ptrdiff_t axis);

// The largest value along an axis, which is dropped.
struct siskin_node siskin_node_max(struct siskin_graph *graph,
                                   struct siskin_node x,
                                   ptrdiff_t axis);

// The index of the largest value along an axis, which is dropped. The first of equals wins.
struct siskin_node siskin_node_argmax(struct siskin_graph *graph,
                                      struct siskin_node x,
                                      ptrdiff_t axis);

// The sum of each value and all those before it along an axis.
struct siskin_node siskin_node_cumulative_sum(struct siskin_graph *graph,
                                              struct siskin_node x,
                                              ptrdiff_t axis);

// exp(x) / sum(exp(x)) along an axis. Large values do not overflow.
struct siskin_node siskin_node_softmax(struct siskin_graph *graph,
                                       struct siskin_node x,
                                       ptrdiff_t axis);

// x / sqrt(mean(x * x) + epsilon) along the last axis. Multiply by the gain afterwards.
struct siskin_node siskin_node_rms_norm(struct siskin_graph *graph,
                                        struct siskin_node x,
                                        float epsilon);

// (x - mean(x)) / sqrt(variance(x) + epsilon) along the last axis.
struct siskin_node siskin_node_layer_norm(struct siskin_graph *graph,
                                          struct siskin_node x,
                                          float epsilon);

// x / max(length(x), epsilon) along the last axis.
struct siskin_node siskin_node_l2_norm(struct siskin_graph *graph,
                                       struct siskin_node x,
                                       float epsilon);

// A layer norm of each group of channels of (batch, ..., channels), over all their places.
struct siskin_node siskin_node_group_norm(struct siskin_graph *graph,
                                          struct siskin_node x,
                                          size_t groups,
                                          float epsilon);

// The `count` largest values along the last axis, largest first. Their indices go to `indices`,
// unless that is NULL.
struct siskin_node siskin_node_top_k(struct siskin_graph *graph,
                                     struct siskin_node x,
                                     size_t count,
                                     struct siskin_node *indices);

// The same for all the values.
struct siskin_node siskin_node_sort_descending(struct siskin_graph *graph,
                                               struct siskin_node x,
                                               struct siskin_node *indices);

// The same, smallest first.
struct siskin_node siskin_node_sort_ascending(struct siskin_graph *graph,
                                              struct siskin_node x,
                                              struct siskin_node *indices);

// From each row, the values at the indices in the same row of `columns`.
struct siskin_node siskin_node_pick(struct siskin_graph *graph,
                                    struct siskin_node x,
                                    struct siskin_node columns);

// Computes the outputs for `count` sequences, which lie end to end, and advances their states.
// After an error or a cancel, each state is as it was. `cancel` may be NULL.
siskin_error *siskin_plan_pass(struct siskin_plan *plan,
                               const struct siskin_sequence *sequences,
                               size_t count,
                               const siskin_cancel *cancel);

// Makes the state of a sequence with no tokens yet.
siskin_error *siskin_state_new(const struct siskin_plan *plan, struct siskin_state **out);

// Makes a state with the same tokens and checkpoint, in constant time. The two share their pages
// until one writes to them.
siskin_error *siskin_state_fork(const struct siskin_state *state, struct siskin_state **out);

// The number of tokens that it has seen.
size_t siskin_state_length(const struct siskin_state *state);

// The memory that it and its forks use, or keep for later tokens.
size_t siskin_state_memory_bytes(const struct siskin_state *state);

// Makes sure that rewinding can come back to this length, by keeping the recurrent state and the
// sliding windows. It replaces the last checkpoint.
siskin_error *siskin_state_checkpoint(struct siskin_state *state);

// Forgets all but the first `length` tokens. A sliding or recurrent state may have to go further
// back, to its checkpoint or to 0: siskin_state_length tells.
siskin_error *siskin_state_rewind(struct siskin_state *state, size_t length);

// The length that rewinding would reach.
size_t siskin_state_rewind_target(const struct siskin_state *state, size_t length);

// Frees a state.
void siskin_state_free(struct siskin_state *state);

// A type's name, such as "Q4_K", or "" if this version does not read it.
const char *siskin_type_name(uint32_t tensor_type);

// Finds the type that has a name.
siskin_error *siskin_type_from_name(const char *name, uint32_t *out);

// The number of values in a block. A row is a run of whole blocks.
size_t siskin_type_block_length(uint32_t tensor_type);

// The bytes that a row of so many values takes, or 0 if it ends inside a block.
size_t siskin_type_row_bytes(uint32_t tensor_type, size_t columns);

// Whether values can be quantised to this type. Every type can be read.
bool siskin_type_can_quantize(uint32_t tensor_type);

// Encodes `count` values, which must fill whole blocks, as they would lie in a file. `importance`
// is NULL, or says for each value how much an error in it counts.
siskin_error *siskin_type_quantize(uint32_t tensor_type,
                                   const float *values,
                                   const float *importance,
                                   size_t count,
                                   void *bytes,
                                   size_t capacity);

// Decodes `length` bytes of whole blocks. `capacity` counts floats.
siskin_error *siskin_type_dequantize(uint32_t tensor_type,
                                     const void *bytes,
                                     size_t length,
                                     float *values,
                                     size_t capacity);

// The same values in another shape, which may not split, merge or move a dim.
struct siskin_node siskin_node_reshape(struct siskin_graph *graph,
                                       struct siskin_node x,
                                       const siskin_size *shape,
                                       size_t rank);

// Swaps two axes.
struct siskin_node siskin_node_transpose(struct siskin_graph *graph,
                                         struct siskin_node x,
                                         ptrdiff_t first,
                                         ptrdiff_t second);

// Reorders the axes: axis i of the result is axis order[i] of x.
struct siskin_node siskin_node_permute(struct siskin_graph *graph,
                                       struct siskin_node x,
                                       const size_t *order,
                                       size_t rank);

// The places from `start` up to but not including `end`, along an axis whose size is fixed.
struct siskin_node siskin_node_slice(struct siskin_graph *graph,
                                     struct siskin_node x,
                                     ptrdiff_t axis,
                                     size_t start,
                                     size_t end);

// Repeats the axes that are absent or of size 1.
struct siskin_node siskin_node_broadcast_to(struct siskin_graph *graph,
                                            struct siskin_node x,
                                            const siskin_size *shape,
                                            size_t rank);

// Picks along the first axis, which the axes of `indices` replace. An index that is out of range
// fails the run.
struct siskin_node siskin_node_rows(struct siskin_graph *graph,
                                    struct siskin_node x,
                                    struct siskin_node indices);

// x with `rows` in place of those that the indices would pick. Of equal indices, the last wins.
struct siskin_node siskin_node_set_rows(struct siskin_graph *graph,
                                        struct siskin_node x,
                                        struct siskin_node indices,
                                        struct siskin_node rows);

// Joins `count` nodes along an axis whose size is fixed.
struct siskin_node siskin_graph_concat(struct siskin_graph *graph,
                                       const struct siskin_node *parts,
                                       size_t count,
                                       ptrdiff_t axis);

// Adds so many values before an axis and after it, in one of the SISKIN_PADDING ways. `value` is
// for SISKIN_PADDING_CONSTANT, and otherwise 0.
struct siskin_node siskin_node_pad(struct siskin_graph *graph,
                                   struct siskin_node x,
                                   ptrdiff_t axis,
                                   size_t before,
                                   size_t after,
                                   int32_t padding,
                                   float value);

// The whole of an axis, so many times over.
struct siskin_node siskin_node_repeat(struct siskin_graph *graph,
                                      struct siskin_node x,
                                      ptrdiff_t axis,
                                      size_t times);

// Moves values `shift` places towards the end of an axis. Those that pass it come round.
struct siskin_node siskin_node_roll(struct siskin_graph *graph,
                                    struct siskin_node x,
                                    ptrdiff_t axis,
                                    ptrdiff_t shift);

// Reverses an axis.
struct siskin_node siskin_node_flip(struct siskin_graph *graph,
                                    struct siskin_node x,
                                    ptrdiff_t axis);

// Stretches or shrinks an axis to `length` values, in one of the SISKIN_INTERPOLATION ways.
struct siskin_node siskin_node_resize(struct siskin_graph *graph,
                                      struct siskin_node x,
                                      ptrdiff_t axis,
                                      size_t length,
                                      int32_t interpolation);

// Makes a tensor of `count` floats, the last axis contiguous.
siskin_error *siskin_context_tensor(const struct siskin_context *context,
                                    const size_t *shape,
                                    size_t rank,
                                    const float *values,
                                    size_t count,
                                    struct siskin_tensor **out);

// Makes a tensor from bytes as a GGUF or safetensors file holds them.
siskin_error *siskin_context_tensor_from_bytes(const struct siskin_context *context,
                                               const size_t *shape,
                                               size_t rank,
                                               uint32_t tensor_type,
                                               const void *bytes,
                                               size_t length,
                                               struct siskin_tensor **out);

// Makes a copy of a tensor in another type. To dequantise, ask for SISKIN_TYPE_F32.
siskin_error *siskin_context_quantize(const struct siskin_context *context,
                                      const struct siskin_tensor *tensor,
                                      uint32_t tensor_type,
                                      struct siskin_tensor **out);

// The number of its axes.
size_t siskin_tensor_rank(const struct siskin_tensor *tensor);

// Their sizes, which last as long as the handle.
const size_t *siskin_tensor_shape(const struct siskin_tensor *tensor);

// One of the SISKIN_TYPE values.
uint32_t siskin_tensor_type(const struct siskin_tensor *tensor);

// The memory that its values take now.
size_t siskin_tensor_memory_bytes(const struct siskin_tensor *tensor);

// Copies its values out, dequantised. `capacity` counts floats.
siskin_error *siskin_tensor_to_f32(const struct siskin_tensor *tensor,
                                   float *values,
                                   size_t capacity);

// Frees the handle. Graphs and plans keep the tensors that they use.
void siskin_tensor_free(struct siskin_tensor *tensor);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SISKIN_TENSOR_H */
