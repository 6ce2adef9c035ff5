// Siskin runs quantised GGUF language models on the CPU, or on a GPU through Vulkan.
//
// - A call that can fail returns an error, which the caller frees, or NULL if all went well.
// - A NULL handle is an error, but opening and starting take NULL options for the defaults. Reading
//   a value from NULL gives 0 or "". A call that makes a handle sets it to NULL if it fails.
// - Handles may be freed in any order, and freeing NULL does nothing. Whatever a call is given, it
//   copies or keeps alive by itself.
// - A model, a schema and a siskin_cancel may be shared by threads. Any other handle serves one
//   thread at a time.
// - Text is UTF-8, with a length in bytes. Paths and names end in NUL.
// - Later versions may add error codes and reasons to finish.

#ifndef SISKIN_H
#define SISKIN_H

// Made by `cargo xtask c-header`. Do not edit.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A fault in Siskin itself. A session that met one fails all its later calls.
#define SISKIN_ERROR_INTERNAL 1

// A file could not be read or written.
#define SISKIN_ERROR_IO 2

// A file is damaged, incomplete, or not what it should be.
#define SISKIN_ERROR_INVALID_FILE 3

// Valid, but not something that this build or this CPU can do.
#define SISKIN_ERROR_UNSUPPORTED 4

// The caller passed a value that cannot be used.
#define SISKIN_ERROR_INVALID_INPUT 5

// A prompt is longer than the context.
#define SISKIN_ERROR_PROMPT_TOO_LONG 6

// A chat template is missing or faulty, or refused the conversation.
#define SISKIN_ERROR_TEMPLATE 7

// The memory could not be had.
#define SISKIN_ERROR_OUT_OF_MEMORY 8

// Loading was cancelled.
#define SISKIN_ERROR_CANCELLED 9

// The model's finished answer does not fit its schema. Asking again may give one that does.
#define SISKIN_ERROR_INVALID_ANSWER 10

// More pieces follow.
#define SISKIN_FINISH_NONE 0

// The model chose to end the answer.
#define SISKIN_FINISH_END_TOKEN 1

// The text reached a stop string.
#define SISKIN_FINISH_STOP_STRING 2

// The answer reached its limit of tokens.
#define SISKIN_FINISH_TOKEN_LIMIT 3

// The session has no room for another token.
#define SISKIN_FINISH_CONTEXT_FULL 4

// The answer's cancel flag was raised.
#define SISKIN_FINISH_CANCELLED 5

// Does not start with BOS, even if the model wants one.
#define SISKIN_TOKENIZE_NO_BOS 1

// Makes control tokens of spellings such as `<|im_end|>`. Only for text that you trust.
#define SISKIN_TOKENIZE_PARSE_SPECIAL 2

// A flag that stops a load or an answer, even in the middle of a long prompt.
typedef struct siskin_cancel siskin_cancel;

// The messages of a conversation.
typedef struct siskin_chat siskin_chat;

// What went wrong.
typedef struct siskin_error siskin_error;

// Settings for one answer. A sampling value that is not set comes from the model's file, or else
// is the default given here.
typedef struct siskin_generate_options siskin_generate_options;

// The devices that Vulkan offers, best first. An index past the last gives 0 or "".
typedef struct siskin_gpus siskin_gpus;

// A language model: its weights, its tokenizer and its chat template.
typedef struct siskin_model siskin_model;

// Settings to load a model with.
typedef struct siskin_model_options siskin_model_options;

// The next part of an answer. It is the session's, and lasts until that session's next call.
typedef struct siskin_piece siskin_piece;

// What a model is asked to continue.
typedef struct siskin_prompt siskin_prompt;

// A JSON schema, compiled for one model.
typedef struct siskin_schema siskin_schema;

// One conversation with a model. Its memory grows with the tokens that it reads.
typedef struct siskin_session siskin_session;

// Receives a warning, which lasts until it returns.
typedef void (*siskin_warning_callback)(void *user_data, const char *message);

// Hears how many bytes have been loaded, of how many.
typedef void (*siskin_progress_callback)(void *user_data, uint64_t done, uint64_t total);

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "0.1.0".
const char *siskin_version(void);

// Makes a flag that is not raised.
struct siskin_error *siskin_cancel_new(struct siskin_cancel **out);

// Raises the flag. Any thread may call this, and so may a signal handler.
void siskin_cancel_raise(const struct siskin_cancel *cancel);

// Lowers the flag, so that it can be used again.
void siskin_cancel_reset(const struct siskin_cancel *cancel);

// Frees a flag.
void siskin_cancel_free(struct siskin_cancel *cancel);

// Makes a conversation that has not begun.
struct siskin_error *siskin_chat_new(struct siskin_chat **out);

// Adds a message from "system", "user" or "assistant". Its text stays text, even where it spells
// a control token.
struct siskin_error *siskin_chat_push(struct siskin_chat *chat,
                                      const char *role,
                                      const char *text,
                                      size_t length);

// Takes the last message off, if there is one.
struct siskin_error *siskin_chat_pop(struct siskin_chat *chat);

// Drops the oldest turns if the conversation leaves fewer than `room` tokens of the model's context
// for an answer. System messages and the user's last turn always stay. If even they do not fit,
// that is an error and nothing is dropped.
struct siskin_error *siskin_chat_fit(struct siskin_chat *chat,
                                     const struct siskin_model *model,
                                     size_t room);

// The number of messages.
size_t siskin_chat_length(const struct siskin_chat *chat);

// Asks a model that can think before it answers to do so, or not to. Unless this is called, the
// template decides.
struct siskin_error *siskin_chat_set_reasoning(struct siskin_chat *chat, bool reasoning);

// Frees a conversation.
void siskin_chat_free(struct siskin_chat *chat);

// One of the SISKIN_ERROR values.
int32_t siskin_error_code(const struct siskin_error *error);

// The cause, in English. It lasts as long as the error.
const char *siskin_error_message(const struct siskin_error *error);

// Frees an error.
void siskin_error_free(struct siskin_error *error);

// Makes options for the model's own sampling, until it ends its answer or the context is full.
struct siskin_error *siskin_generate_options_new(struct siskin_generate_options **out);

// Stops after this many tokens. With 0, the prompt is only read, ready for a later answer.
struct siskin_error *siskin_generate_options_set_max_tokens(struct siskin_generate_options *options,
                                                            size_t tokens);

// Adds a string that ends the answer, and is left out of it.
struct siskin_error *siskin_generate_options_add_stop(struct siskin_generate_options *options,
                                                      const char *text,
                                                      size_t length);

// Holds the answer to a schema. It is whole, valid JSON if it ends with SISKIN_FINISH_END_TOKEN.
struct siskin_error *siskin_generate_options_set_schema(struct siskin_generate_options *options,
                                                        const struct siskin_schema *schema);

// Moves the model's thinking out of the text, into siskin_piece_reasoning.
struct siskin_error *siskin_generate_options_set_split_reasoning(struct siskin_generate_options *options,
                                                                 bool split);

// A flag that ends the answer with SISKIN_FINISH_CANCELLED.
struct siskin_error *siskin_generate_options_set_cancel(struct siskin_generate_options *options,
                                                        const struct siskin_cancel *cancel);

// Divides the logits. 0 always takes the likeliest token. Default 0.8.
struct siskin_error *siskin_generate_options_set_temperature(struct siskin_generate_options *options,
                                                             float temperature);

// Keeps the `k` likeliest tokens, or all of them for 0. Default 40.
struct siskin_error *siskin_generate_options_set_top_k(struct siskin_generate_options *options,
                                                       size_t k);

// Keeps the fewest tokens whose probabilities add up to `p`, from 0 to 1. Default 0.95.
struct siskin_error *siskin_generate_options_set_top_p(struct siskin_generate_options *options,
                                                       float p);

// Keeps the tokens at least `p` times as likely as the likeliest, from 0 to 1. Default 0.05.
struct siskin_error *siskin_generate_options_set_min_p(struct siskin_generate_options *options,
                                                       float p);

// How many of the latest tokens the penalties look at, the prompt's included. Default 64.
struct siskin_error *siskin_generate_options_set_repeat_last_n(struct siskin_generate_options *options,
                                                               size_t tokens);

// Divides a recent token's logit, or multiplies it if it is negative. Above 0; default 1.
struct siskin_error *siskin_generate_options_set_repeat_penalty(struct siskin_generate_options *options,
                                                                float penalty);

// Is taken from a recent token's logit once. Default 0.
struct siskin_error *siskin_generate_options_set_presence_penalty(struct siskin_generate_options *options,
                                                                  float penalty);

// Is taken from a recent token's logit for each time that it occurs. Default 0.
struct siskin_error *siskin_generate_options_set_frequency_penalty(struct siskin_generate_options *options,
                                                                   float penalty);

// Fixes the random numbers. Default random.
struct siskin_error *siskin_generate_options_set_seed(struct siskin_generate_options *options,
                                                      uint64_t seed);

// Frees options.
void siskin_generate_options_free(struct siskin_generate_options *options);

// Lists the GPUs, of which there are none without Vulkan. Of the options, which may be NULL, only
// the device cache matters: if it shows that listing them has crashed before, this is an error.
struct siskin_error *siskin_gpus_new(const struct siskin_model_options *options,
                                     struct siskin_gpus **out);

// The number of GPUs.
size_t siskin_gpus_count(const struct siskin_gpus *gpus);

// What siskin_model_options_set_device calls it, such as "vulkan:0". It lasts as long as the list.
const char *siskin_gpus_device(const struct siskin_gpus *gpus, size_t index);

// Its maker's name for it. It lasts as long as the list.
const char *siskin_gpus_name(const struct siskin_gpus *gpus, size_t index);

// The name and version of its driver. It lasts as long as the list.
const char *siskin_gpus_driver(const struct siskin_gpus *gpus, size_t index);

// How many bytes of memory a model may use on it.
uint64_t siskin_gpus_memory(const struct siskin_gpus *gpus, size_t index);

// Whether it is a program that imitates a GPU on the CPU.
bool siskin_gpus_is_software(const struct siskin_gpus *gpus, size_t index);

// Frees a list.
void siskin_gpus_free(struct siskin_gpus *gpus);

// Asks to hear of trouble that is no error, such as a packed cache that cannot be written. A
// process may set this once. Any thread may then call it, for as long as the process lives.
struct siskin_error *siskin_set_warning_callback(siskin_warning_callback callback, void *user_data);

// Loads a GGUF file, or any shard of a split one.
struct siskin_error *siskin_model_open(const char *path,
                                       const struct siskin_model_options *options,
                                       struct siskin_model **out);

// Loads the model that takes up `length` bytes at `offset` in an open file, or the rest of the file
// if `length` is 0. The descriptor stays the caller's, who may close it at once. Not on Windows.
struct siskin_error *siskin_model_open_fd(int fd,
                                          uint64_t offset,
                                          uint64_t length,
                                          const struct siskin_model_options *options,
                                          struct siskin_model **out);

// The most tokens that a session may hold.
size_t siskin_model_context_size(const struct siskin_model *model);

// The name of the tier of kernels in use. It lasts as long as the handle.
const char *siskin_model_kernels(const struct siskin_model *model);

// Where it runs now, such as "vulkan:0". That becomes "cpu" if the GPU fails. The text lasts as
// long as the handle.
const char *siskin_model_device(const struct siskin_model *model);

// How many of its layers are on the GPU now.
size_t siskin_model_gpu_layers(const struct siskin_model *model);

// Gives all idle memory back to the system, and says about how many bytes that was. Sessions keep
// what they hold. Any thread may call it, and it waits for a running pass to end.
uint64_t siskin_model_release_memory(const struct siskin_model *model);

// Frees the handle. The weights go with the last of the model's sessions.
void siskin_model_free(struct siskin_model *model);

// Makes options that hold the defaults.
struct siskin_error *siskin_model_options_new(struct siskin_model_options **out);

// The number of threads. The default is the fast cores that this process may use.
struct siskin_error *siskin_model_options_set_threads(struct siskin_model_options *options,
                                                      size_t threads);

// The most tokens that a session may hold. The default is the trained length. Memory follows the
// tokens in use, not this limit.
struct siskin_error *siskin_model_options_set_context_size(struct siskin_model_options *options,
                                                           size_t tokens);

// The most tokens that one pass reads. The default is 512.
struct siskin_error *siskin_model_options_set_batch_size(struct siskin_model_options *options,
                                                         size_t tokens);

// Pins a tier of kernels, such as "neon". The default is the fastest that the CPU has.
struct siskin_error *siskin_model_options_set_kernels(struct siskin_model_options *options,
                                                      const char *name);

// Where to run: "cpu", which is the default, "vulkan", "vulkan:N", or "auto" for a GPU that has been
// measured as right and faster. If a GPU fails, the CPU takes over with a warning.
struct siskin_error *siskin_model_options_set_device(struct siskin_model_options *options,
                                                     const char *name);

// Puts only the last so many layers on the GPU. The default, and any number above the model's, is
// as many as fit.
struct siskin_error *siskin_model_options_set_gpu_layers(struct siskin_model_options *options,
                                                         size_t layers);

// A folder for what is learnt of each GPU, such as that its driver crashed. The default is in the
// user's cache. Where there is no such folder, "auto" stays on the CPU.
struct siskin_error *siskin_model_options_set_device_cache(struct siskin_model_options *options,
                                                           const char *folder);

// A Jinja template to use in place of the file's.
struct siskin_error *siskin_model_options_set_chat_template(struct siskin_model_options *options,
                                                            const char *text,
                                                            size_t length);

// A folder in which to keep the packed weights. Later loads map them from there and pack nothing,
// and they count as a file's pages. Trouble with the cache is a warning, never an error.
struct siskin_error *siskin_model_options_set_packed_cache(struct siskin_model_options *options,
                                                           const char *folder);

// Reports on loading. Only the thread that opens the model calls it, before that call returns.
struct siskin_error *siskin_model_options_set_progress(struct siskin_model_options *options,
                                                       siskin_progress_callback callback,
                                                       void *user_data);

// A flag that makes loading fail with SISKIN_ERROR_CANCELLED.
struct siskin_error *siskin_model_options_set_cancel(struct siskin_model_options *options,
                                                     const struct siskin_cancel *cancel);

// Frees options.
void siskin_model_options_free(struct siskin_model_options *options);

// The new text, in whole characters and followed by a NUL. It may be empty.
const char *siskin_piece_text(const struct siskin_piece *piece);

// The length of the new text, in bytes.
size_t siskin_piece_length(const struct siskin_piece *piece);

// The new thinking, if it is split from the text or the answer has a schema.
const char *siskin_piece_reasoning(const struct siskin_piece *piece);

// The length of the new thinking, in bytes.
size_t siskin_piece_reasoning_length(const struct siskin_piece *piece);

// Why the answer ended, if this is its last piece: one of the SISKIN_FINISH values.
int32_t siskin_piece_finish(const struct siskin_piece *piece);

// The number of tokens in the whole prompt.
size_t siskin_piece_prompt_tokens(const struct siskin_piece *piece);

// How many of the prompt's tokens did not have to be read again.
size_t siskin_piece_cached_tokens(const struct siskin_piece *piece);

// The number of tokens in the answer so far, an end token included.
size_t siskin_piece_generated_tokens(const struct siskin_piece *piece);

// Text to continue. All of it stays text, even where it spells a control token.
struct siskin_error *siskin_prompt_text(const char *text,
                                        size_t length,
                                        struct siskin_prompt **out);

// Exactly these tokens: not even BOS is added.
struct siskin_error *siskin_prompt_tokens(const uint32_t *tokens,
                                          size_t count,
                                          struct siskin_prompt **out);

// A conversation as the model's chat template lays it out, ready for the next answer.
struct siskin_error *siskin_prompt_chat(const struct siskin_model *model,
                                        const struct siskin_chat *chat,
                                        struct siskin_prompt **out);

// Frees a prompt.
void siskin_prompt_free(struct siskin_prompt *prompt);

// Compiles a schema. An answer that breaks a keyword which no grammar can enforce, such as
// uniqueItems, ends with SISKIN_ERROR_INVALID_ANSWER.
struct siskin_error *siskin_schema_new(const struct siskin_model *model,
                                       const char *json,
                                       size_t length,
                                       struct siskin_schema **out);

// Frees a schema.
void siskin_schema_free(struct siskin_schema *schema);

// Makes an empty session. Sessions of one model may run on any threads, and take turns.
struct siskin_error *siskin_session_new(const struct siskin_model *model,
                                        struct siskin_session **out);

// Begins an answer, and drops any that is unfinished. The prompt is the whole input: the tokens at
// its start that the session already holds are not read again. If the prompt cannot be used, such
// as one that is too long, the first siskin_session_next says so.
struct siskin_error *siskin_session_start(struct siskin_session *session,
                                          const struct siskin_prompt *prompt,
                                          const struct siskin_generate_options *options);

// Waits for the next piece of the answer. After the last piece, or an error, it gives NULL. The
// session is then ready for another answer.
struct siskin_error *siskin_session_next(struct siskin_session *session,
                                         const struct siskin_piece **out);

// Frees a session, whether or not its answer is finished.
void siskin_session_free(struct siskin_session *session);

// Writes the tokens of a text to `tokens`, and their number to `count`. `flags` is 0, or a sum of
// SISKIN_TOKENIZE values. If `tokens` is NULL, they are only counted. Too little `capacity` is an
// error that still sets `count`.
struct siskin_error *siskin_model_tokenize(const struct siskin_model *model,
                                           const char *text,
                                           size_t length,
                                           uint32_t flags,
                                           uint32_t *tokens,
                                           size_t capacity,
                                           size_t *count);

// Writes the text of some tokens and a NUL to `text`, and its length without the NUL to `length`.
// Control tokens give no text. If `text` is NULL, it is only measured. Too little `capacity` is an
// error that still sets `length`.
struct siskin_error *siskin_model_detokenize(const struct siskin_model *model,
                                             const uint32_t *tokens,
                                             size_t count,
                                             char *text,
                                             size_t capacity,
                                             size_t *length);

// Writes to `count` how much of the context a prompt takes up.
struct siskin_error *siskin_model_count_tokens(const struct siskin_model *model,
                                               const struct siskin_prompt *prompt,
                                               size_t *count);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SISKIN_H */
