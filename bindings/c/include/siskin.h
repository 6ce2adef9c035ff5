// Siskin runs quantised GGUF language models on the CPU, or on a GPU through Vulkan.
//
// - A call that can fail returns an error, which the caller frees, or NULL if all went well.
// - A NULL handle is an error, but opening and starting take NULL options for the defaults. Reading
//   a value from NULL gives 0 or "". A call that makes a handle sets it to NULL if it fails.
// - Handles may be freed in any order, and freeing NULL does nothing. Whatever a call is given, it
//   copies or keeps alive by itself.
// - A model, an embedder, a reranker, a schema, a grammar, a picture and a siskin_cancel may be
//   shared by threads. Any other handle serves one thread at a time.
// - Text is UTF-8, with a length in bytes. Paths and names end in NUL. For a list of texts,
//   `lengths` may be NULL if each ends in NUL.
// - An index past the end of a list gives 0, "" or NULL.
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

// The work was cancelled.
#define SISKIN_ERROR_CANCELLED 9

// The model's finished answer does not fit its schema. Asking again may give one that does.
#define SISKIN_ERROR_INVALID_ANSWER 10

// A graph of siskin_tensor.h has a mistake in it, such as shapes that do not fit.
#define SISKIN_ERROR_INVALID_GRAPH 11

// A GPU failed under siskin_tensor.h. Its context, tensors and states are of no more use.
#define SISKIN_ERROR_DEVICE 12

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

// The answer ended with calls of tools, all of them whole.
#define SISKIN_FINISH_TOOL_CALLS 6

// Does not start with BOS, even if the model wants one.
#define SISKIN_TOKENIZE_NO_BOS 1

// Makes control tokens of spellings such as `<|im_end|>`. Only for text that you trust.
#define SISKIN_TOKENIZE_PARSE_SPECIAL 2

// The model decides whether to call tools. This is the default.
#define SISKIN_TOOL_CHOICE_AUTO 0

// The tools are left out of the prompt.
#define SISKIN_TOOL_CHOICE_NONE 1

// The answer is one call or more.
#define SISKIN_TOOL_CHOICE_REQUIRED 2

// The answer is one call of a tool that is named.
#define SISKIN_TOOL_CHOICE_NAMED 3

// Models whose KV caches share one budget.
typedef struct siskin_cache_group siskin_cache_group;

// A flag that stops a load, a pass or an answer, even in the middle of a long prompt.
typedef struct siskin_cancel siskin_cancel;

// The messages of a conversation.
typedef struct siskin_chat siskin_chat;

// How to guess the next tokens. Right guesses make an answer faster, and its tokens are sampled
// as without them.
typedef struct siskin_draft siskin_draft;

// Choices for siskin_embedder_embed.
typedef struct siskin_embed_options siskin_embed_options;

// A model that turns texts into vectors, which point the same way where the texts mean the same.
typedef struct siskin_embedder siskin_embedder;

// A vector of length 1 for each text.
typedef struct siskin_embeddings siskin_embeddings;

// What went wrong.
typedef struct siskin_error siskin_error;

// Settings for one answer. A sampling value that is not set comes from the model's file, or else
// is the default that its setter gives.
typedef struct siskin_generate_options siskin_generate_options;

// The devices that Vulkan offers, best first. An index past the last gives 0 or "".
typedef struct siskin_gpus siskin_gpus;

// A grammar, compiled for one model.
typedef struct siskin_grammar siskin_grammar;

// A token and its probability, which is the model's own, before any step of sampling.
typedef struct siskin_logprob siskin_logprob;

// A language model: its weights, its tokenizer and its chat template.
typedef struct siskin_model siskin_model;

// Settings to load a model with.
typedef struct siskin_model_options siskin_model_options;

// A picture for siskin_chat_add_picture.
typedef struct siskin_picture siskin_picture;

// The next part of an answer. It is the session's, and lasts until that session's next call.
typedef struct siskin_piece siskin_piece;

// What a model is asked to continue.
typedef struct siskin_prompt siskin_prompt;

// Choices for siskin_reranker_rank.
typedef struct siskin_rank_options siskin_rank_options;

// A score for each document.
typedef struct siskin_ranking siskin_ranking;

// A model that reads a query and a document together, and says how well the one answers the other.
typedef struct siskin_reranker siskin_reranker;

// A file from siskin_session_save. Every later release can open it.
typedef struct siskin_saved_session siskin_saved_session;

// A JSON schema, compiled for one model.
typedef struct siskin_schema siskin_schema;

// One conversation with a model. Its memory grows with the tokens that it reads.
typedef struct siskin_session siskin_session;

// Receives a warning, which lasts until it returns.
typedef void (*siskin_warning_callback)(void *user_data, const char *message);

// Hears how many bytes are done, of how many.
typedef void (*siskin_progress_callback)(void *user_data, uint64_t done, uint64_t total);

// A whole call of a tool. Each of its texts ends in NUL.
typedef struct siskin_tool_call {
  // Any name for this call, by which its result refers to it.
  const char *id;
  // The tool.
  const char *name;
  // A JSON object.
  const char *arguments;
} siskin_tool_call;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "0.1.0".
const char *siskin_version(void);

// How the KV cache stores keys, and how it stores values: "f16", which is the default, "q8_0" or
// "q4_0".
struct siskin_error *siskin_model_options_set_cache_types(struct siskin_model_options *options,
                                                          const char *keys,
                                                          const char *values);

// The most bytes that the KV caches of all the model's sessions may take together. The default is
// three quarters of the memory that the weights leave.
struct siskin_error *siskin_model_options_set_cache_memory(struct siskin_model_options *options,
                                                           uint64_t bytes);

// Lets every session go on from the longest prefix that any other has read, even one that has been
// freed. It is off by default.
struct siskin_error *siskin_model_options_set_share_prefixes(struct siskin_model_options *options,
                                                             bool share);

// Counts the KV caches of all the models in a group against this one's budget.
struct siskin_error *siskin_model_options_set_cache_group(struct siskin_model_options *options,
                                                          const struct siskin_cache_group *group);

// Makes a group with no model yet.
struct siskin_error *siskin_cache_group_new(struct siskin_cache_group **out);

// Frees the handle. Its models stay a group.
void siskin_cache_group_free(struct siskin_cache_group *group);

// The bytes that sessions and shared prefixes hold now. What they share counts once.
uint64_t siskin_model_cache_used_bytes(const struct siskin_model *model);

// The most bytes that they may hold.
uint64_t siskin_model_cache_budget_bytes(const struct siskin_model *model);

// How many prompts had at least 16 tokens that did not have to be read.
uint64_t siskin_model_cache_hits(const struct siskin_model *model);

// How many other prompts there were.
uint64_t siskin_model_cache_misses(const struct siskin_model *model);

// How many shared prefixes are kept now.
size_t siskin_model_cache_prefixes(const struct siskin_model *model);

// How many shared prefixes were dropped to free memory.
uint64_t siskin_model_cache_evictions(const struct siskin_model *model);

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

// Reads a JSON list of messages in OpenAI's form, or the body of a request with its messages,
// tools and settings.
struct siskin_error *siskin_chat_from_json(const char *json,
                                           size_t length,
                                           struct siskin_chat **out);

// Adds a message from "system", "user" or "assistant". Its text stays text, even where it spells
// a control token.
struct siskin_error *siskin_chat_push(struct siskin_chat *chat,
                                      const char *role,
                                      const char *text,
                                      size_t length);

// Adds any message, as a JSON object in OpenAI's form.
struct siskin_error *siskin_chat_push_json(struct siskin_chat *chat,
                                           const char *json,
                                           size_t length);

// Adds a picture to the last message, which must be a user's. It comes after any others, and
// before the text.
struct siskin_error *siskin_chat_add_picture(struct siskin_chat *chat,
                                             const struct siskin_picture *picture);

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

// Tells the template how hard to think, such as "low" or "high". This turns reasoning on, except
// that "none" turns it off.
struct siskin_error *siskin_chat_set_reasoning_effort(struct siskin_chat *chat, const char *effort);

// Hands each key of a JSON object to the template as a variable.
struct siskin_error *siskin_chat_set_variables(struct siskin_chat *chat,
                                               const char *json,
                                               size_t length);

// Says whether the prompt ends by inviting the model's turn, as it does by default.
struct siskin_error *siskin_chat_set_add_generation_prompt(struct siskin_chat *chat, bool add);

// Makes the prompt stop within the last message, so that the model goes on with its text.
struct siskin_error *siskin_chat_set_continue_final_message(struct siskin_chat *chat,
                                                            bool continues);

// Frees a conversation.
void siskin_chat_free(struct siskin_chat *chat);

// Guesses that text which has begun to repeat the context will go on doing so. Where nothing
// repeats, it asks the model's draft head, if that is loaded.
struct siskin_error *siskin_draft_ngrams(struct siskin_draft **out);

// The same, but where nothing repeats, asks a much smaller model with the target's vocabulary.
struct siskin_error *siskin_draft_model(const struct siskin_model *target,
                                        const struct siskin_model *small_model,
                                        struct siskin_draft **out);

// The most tokens to guess for one pass, up to 63. The default is 15.
struct siskin_error *siskin_draft_set_max_tokens(struct siskin_draft *draft, size_t tokens);

// Guesses a token only if its chance of being used is above this. The default is an estimate of
// where that pays, for the model and the CPU.
struct siskin_error *siskin_draft_set_min_chance(struct siskin_draft *draft, float chance);

// Frees a draft.
void siskin_draft_free(struct siskin_draft *draft);

// Loads an embedding model. The options for generating do not apply.
struct siskin_error *siskin_embedder_open(const char *path,
                                          const struct siskin_model_options *options,
                                          struct siskin_embedder **out);

// The same from a part of an open file, as for siskin_model_open_fd.
struct siskin_error *siskin_embedder_open_fd(int fd,
                                             uint64_t offset,
                                             uint64_t length,
                                             const struct siskin_model_options *options,
                                             struct siskin_embedder **out);

// The length of a whole vector.
size_t siskin_embedder_dimensions(const struct siskin_embedder *embedder);

// The most tokens that a text may have, with its prompt and special tokens.
size_t siskin_embedder_token_limit(const struct siskin_embedder *embedder);

// The name of one of the prompts that the model was trained with, such as "query". It lasts as
// long as the handle.
const char *siskin_embedder_prompt_name(const struct siskin_embedder *embedder, size_t index);

// Makes a vector for each of `count` texts. Many in one call are much faster than one in each. The
// options may be NULL.
struct siskin_error *siskin_embedder_embed(const struct siskin_embedder *embedder,
                                           const char *const *texts,
                                           const size_t *lengths,
                                           size_t count,
                                           const struct siskin_embed_options *options,
                                           struct siskin_embeddings **out);

// The same for `count` lists of tokens, to which neither a prompt nor a special token is added.
struct siskin_error *siskin_embedder_embed_tokens(const struct siskin_embedder *embedder,
                                                  const uint32_t *const *lists,
                                                  const size_t *lengths,
                                                  size_t count,
                                                  const struct siskin_embed_options *options,
                                                  struct siskin_embeddings **out);

// As siskin_model_release_memory.
uint64_t siskin_embedder_release_memory(const struct siskin_embedder *embedder);

// Frees an embedder.
void siskin_embedder_free(struct siskin_embedder *embedder);

// Makes options for whole vectors, with the model's default prompt.
struct siskin_error *siskin_embed_options_new(struct siskin_embed_options **out);

// Cuts the end off a text that is too long, which is otherwise an error.
struct siskin_error *siskin_embed_options_set_truncate(struct siskin_embed_options *options,
                                                       bool truncate);

// A flag that stops the work with SISKIN_ERROR_CANCELLED.
struct siskin_error *siskin_embed_options_set_cancel(struct siskin_embed_options *options,
                                                     const struct siskin_cancel *cancel);

// Keeps the first so many values of each vector, which suits models that were trained for it.
struct siskin_error *siskin_embed_options_set_dimensions(struct siskin_embed_options *options,
                                                         size_t dimensions);

// Puts one of the model's prompts before each text.
struct siskin_error *siskin_embed_options_set_prompt(struct siskin_embed_options *options,
                                                     const char *name);

// Frees options.
void siskin_embed_options_free(struct siskin_embed_options *options);

// All the vectors, end to end in the order of their texts. They last as long as the handle.
const float *siskin_embeddings_values(const struct siskin_embeddings *embeddings);

// The number of vectors.
size_t siskin_embeddings_count(const struct siskin_embeddings *embeddings);

// The length of each.
size_t siskin_embeddings_dimensions(const struct siskin_embeddings *embeddings);

// The number of tokens that were read for them all.
size_t siskin_embeddings_token_count(const struct siskin_embeddings *embeddings);

// Frees the vectors.
void siskin_embeddings_free(struct siskin_embeddings *embeddings);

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

// Holds the whole answer to a grammar. It cannot go with a schema, or with tools.
struct siskin_error *siskin_generate_options_set_grammar(struct siskin_generate_options *options,
                                                         const struct siskin_grammar *grammar);

// Guesses tokens ahead, to check several in one pass. A piece may then have several tokens.
struct siskin_error *siskin_generate_options_set_draft(struct siskin_generate_options *options,
                                                       const struct siskin_draft *draft);

// How strongly each of the model's adapters applies to this answer, in place of the session's
// scales. Those past `count` get 0.
struct siskin_error *siskin_generate_options_set_adapter_scales(struct siskin_generate_options *options,
                                                                const float *scales,
                                                                size_t count);

// Gives siskin_piece_logprob for each token, with this many alternatives.
struct siskin_error *siskin_generate_options_set_logprobs(struct siskin_generate_options *options,
                                                          size_t alternatives);

// Gives siskin_piece_prompt_logprob, with this many alternatives. All of the prompt is then read,
// whatever is cached.
struct siskin_error *siskin_generate_options_set_prompt_logprobs(struct siskin_generate_options *options,
                                                                 size_t alternatives);

// Never chooses a token that would end the answer.
struct siskin_error *siskin_generate_options_set_ignore_eos(struct siskin_generate_options *options,
                                                            bool ignore);

// Spells out control tokens, which otherwise give no text. End tokens never do.
struct siskin_error *siskin_generate_options_set_control_tokens(struct siskin_generate_options *options,
                                                                bool spell);

// Says which of several answers to one prompt this is, from 0. With one seed, each then has random
// numbers of its own.
struct siskin_error *siskin_generate_options_set_choice(struct siskin_generate_options *options,
                                                        size_t index);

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
uint64_t siskin_gpus_memory_bytes(const struct siskin_gpus *gpus, size_t index);

// Whether it is a program that imitates a GPU on the CPU.
bool siskin_gpus_is_software(const struct siskin_gpus *gpus, size_t index);

// Whether it and the CPU use the same memory, as on a phone.
bool siskin_gpus_shares_memory(const struct siskin_gpus *gpus, size_t index);

// Frees a list.
void siskin_gpus_free(struct siskin_gpus *gpus);

// Compiles llama.cpp's GBNF, which starts from the rule `root`.
struct siskin_error *siskin_grammar_from_gbnf(const struct siskin_model *model,
                                              const char *source,
                                              size_t length,
                                              struct siskin_grammar **out);

// Frees a grammar.
void siskin_grammar_free(struct siskin_grammar *grammar);

// Asks to hear of trouble that is no error, such as a packed cache that cannot be written. A
// process may set this once. Any thread may then call it, for as long as the process lives.
struct siskin_error *siskin_set_warning_callback(siskin_warning_callback callback, void *user_data);

// The token.
uint32_t siskin_logprob_token(const struct siskin_logprob *logprob);

// The natural logarithm of its probability.
float siskin_logprob_value(const struct siskin_logprob *logprob);

// One of the likeliest tokens in its place, likeliest first.
const struct siskin_logprob *siskin_logprob_alternative(const struct siskin_logprob *logprob,
                                                        size_t index);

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

// The context size, or fewer tokens if the KV cache of so many would not fit its budget.
size_t siskin_model_token_limit(const struct siskin_model *model);

// The length of a row of logits.
size_t siskin_model_vocabulary_size(const struct siskin_model *model);

// Whether it was loaded with a projector, and so reads pictures.
bool siskin_model_reads_pictures(const struct siskin_model *model);

// The number of LoRA adapters that it was loaded with.
size_t siskin_model_adapter_count(const struct siskin_model *model);

// The number of threads that share a pass.
size_t siskin_model_threads(const struct siskin_model *model);

// The name of the tier of kernels in use. It lasts as long as the handle.
const char *siskin_model_kernels(const struct siskin_model *model);

// Where it runs now, such as "vulkan:0". That becomes "cpu" if the GPU fails. The text lasts as
// long as the handle.
const char *siskin_model_device(const struct siskin_model *model);

// How many of its layers are on the GPU now.
size_t siskin_model_gpu_layers(const struct siskin_model *model);

// The fewest tokens for which a pass uses the GPU, or 0 if none does. It is above 1 where "auto"
// found the GPU faster only at prefill.
size_t siskin_model_min_gpu_tokens(const struct siskin_model *model);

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

// Keeps the threads on some cores, given in hexadecimal: "0xf0" is cores 4 to 7.
struct siskin_error *siskin_model_options_set_cpu_mask(struct siskin_model_options *options,
                                                       const char *mask);

// Runs on the threads, the kernels and the device of a model that is loaded, as suits its draft
// model.
struct siskin_error *siskin_model_options_share_threads(struct siskin_model_options *options,
                                                        const struct siskin_model *model);

// Leaves the experts of a mixture of experts in the file, and holds at most this many bytes of
// them. By default, only a model that would not fit in memory does so.
struct siskin_error *siskin_model_options_set_expert_memory(struct siskin_model_options *options,
                                                            uint64_t bytes);

// Holds IQ1, IQ2 and IQ3 weights as 4-bit codes. They then take 4.3 to 4.6 bits each, and decode is
// much faster. By default they stay as small as their file.
struct siskin_error *siskin_model_options_set_expand_codebooks(struct siskin_model_options *options,
                                                               bool expand);

// Also loads the model's own head for multi-token prediction, if its file has one, so that a
// siskin_draft guesses with it.
struct siskin_error *siskin_model_options_set_draft_head(struct siskin_model_options *options,
                                                         bool load);

// Adds a LoRA adapter, from a GGUF file or a PEFT folder. At a scale of 1 it applies as it was
// trained, and at 0 not at all. Each session or answer may choose another scale.
struct siskin_error *siskin_model_options_add_adapter(struct siskin_model_options *options,
                                                      const char *path,
                                                      float scale);

// Lets the model read pictures, with the vision tower in this mmproj file.
struct siskin_error *siskin_model_options_set_projector(struct siskin_model_options *options,
                                                        const char *path);

// The most tokens that a picture may take. Fewer are faster, and show less. The default is as the
// model's own processor has it.
struct siskin_error *siskin_model_options_set_picture_tokens(struct siskin_model_options *options,
                                                             size_t tokens);

// A Jinja template to use in place of the file's.
struct siskin_error *siskin_model_options_set_chat_template(struct siskin_model_options *options,
                                                            const char *text,
                                                            size_t length);

// A folder in which to keep the packed weights. Later loads map them from there and pack nothing,
// and they count as a file's pages. Trouble with the cache is a warning, never an error.
struct siskin_error *siskin_model_options_set_packed_cache(struct siskin_model_options *options,
                                                           const char *folder);

// Reports on loading. Only the thread that opens the model calls it, before that call returns.
// It may not run a model whose context this one shares.
struct siskin_error *siskin_model_options_set_progress(struct siskin_model_options *options,
                                                       siskin_progress_callback callback,
                                                       void *user_data);

// A flag that makes loading fail with SISKIN_ERROR_CANCELLED.
struct siskin_error *siskin_model_options_set_cancel(struct siskin_model_options *options,
                                                     const struct siskin_cancel *cancel);

// Frees options.
void siskin_model_options_free(struct siskin_model_options *options);

// Writes a packed model, which serves instead of both a GGUF file and its packed cache, and opens
// wherever a GGUF file does. It is checked to give that file back, and appears whole or not at
// all. `progress` and `cancel` may be NULL. Only the calling thread calls `progress`.
struct siskin_error *siskin_pack(const char *input,
                                 const char *output,
                                 siskin_progress_callback progress,
                                 void *user_data,
                                 const struct siskin_cancel *cancel);

// Writes the GGUF file that a packed model was made from, byte for byte.
struct siskin_error *siskin_unpack(const char *input,
                                   const char *output,
                                   siskin_progress_callback progress,
                                   void *user_data,
                                   const struct siskin_cancel *cancel);

// Reads a PNG, JPEG, WebP, GIF or BMP file. It is not decoded until a prompt needs it, so damage
// beyond its header is that answer's error.
struct siskin_error *siskin_picture_open(const char *path, struct siskin_picture **out);

// The same, from the bytes of such a file.
struct siskin_error *siskin_picture_from_bytes(const void *bytes,
                                               size_t length,
                                               struct siskin_picture **out);

// Takes `length` bytes of pixels, three for each, a line at a time from the top, with no gaps.
struct siskin_error *siskin_picture_from_rgb(size_t width,
                                             size_t height,
                                             const uint8_t *pixels,
                                             size_t length,
                                             struct siskin_picture **out);

// The same with a fourth byte of alpha, by which the colours have not been multiplied.
struct siskin_error *siskin_picture_from_rgba(size_t width,
                                              size_t height,
                                              const uint8_t *pixels,
                                              size_t length,
                                              struct siskin_picture **out);

// Its width in pixels.
size_t siskin_picture_width(const struct siskin_picture *picture);

// Its height in pixels.
size_t siskin_picture_height(const struct siskin_picture *picture);

// Frees a picture.
void siskin_picture_free(struct siskin_picture *picture);

// The new text, in whole characters and followed by a NUL. It may be empty.
const char *siskin_piece_text(const struct siskin_piece *piece);

// The length of the new text, in bytes.
size_t siskin_piece_length(const struct siskin_piece *piece);

// The new thinking, if it is split from the text or the answer has a schema.
const char *siskin_piece_reasoning(const struct siskin_piece *piece);

// The length of the new thinking, in bytes.
size_t siskin_piece_reasoning_length(const struct siskin_piece *piece);

// The number of new parts of tool calls.
size_t siskin_piece_tool_call_count(const struct siskin_piece *piece);

// Which of the answer's calls a part belongs to, from 0.
size_t siskin_piece_tool_call_index(const struct siskin_piece *piece, size_t part);

// The tool's name in the first part of a call, and "" in its others.
const char *siskin_piece_tool_call_name(const struct siskin_piece *piece, size_t part);

// More of the arguments, followed by a NUL. Those of a call's parts join into JSON.
const char *siskin_piece_tool_call_arguments(const struct siskin_piece *piece, size_t part);

// Their length, in bytes.
size_t siskin_piece_tool_call_arguments_length(const struct siskin_piece *piece, size_t part);

// The tokens chosen since the last piece. Their text may come in a later one.
const uint32_t *siskin_piece_tokens(const struct siskin_piece *piece);

// The number of those.
size_t siskin_piece_token_count(const struct siskin_piece *piece);

// The logprob of one of those, if the options ask for logprobs. It lasts as long as the piece.
const struct siskin_logprob *siskin_piece_logprob(const struct siskin_piece *piece, size_t index);

// In the first piece, the logprob of the prompt's token `index` + 1, if the options ask for those.
const struct siskin_logprob *siskin_piece_prompt_logprob(const struct siskin_piece *piece,
                                                         size_t index);

// The stop string that ended the answer, if this is its last piece and one did.
const char *siskin_piece_stop_string(const struct siskin_piece *piece);

// Why the answer ended, if this is its last piece: one of the SISKIN_FINISH values.
int32_t siskin_piece_finish(const struct siskin_piece *piece);

// The number of tokens in the whole prompt.
size_t siskin_piece_prompt_tokens(const struct siskin_piece *piece);

// How many of the prompt's tokens did not have to be read again.
size_t siskin_piece_cached_tokens(const struct siskin_piece *piece);

// The number of tokens in the answer so far, an end token included.
size_t siskin_piece_generated_tokens(const struct siskin_piece *piece);

// How many of those were thoughts.
size_t siskin_piece_reasoning_tokens(const struct siskin_piece *piece);

// The number of tokens that have been drafted so far.
size_t siskin_piece_drafted_tokens(const struct siskin_piece *piece);

// How many of the drafted tokens were right.
size_t siskin_piece_accepted_tokens(const struct siskin_piece *piece);

// The seconds from the start until the first token was chosen.
double siskin_piece_prompt_seconds(const struct siskin_piece *piece);

// The seconds from the first token to the latest.
double siskin_piece_generation_seconds(const struct siskin_piece *piece);

// Text to continue. All of it stays text, even where it spells a control token.
struct siskin_error *siskin_prompt_text(const char *text,
                                        size_t length,
                                        struct siskin_prompt **out);

// Text in which spellings such as `<|im_start|>` are control tokens. Only for text that you trust.
struct siskin_error *siskin_prompt_raw(const char *text, size_t length, struct siskin_prompt **out);

// Exactly these tokens: not even BOS is added.
struct siskin_error *siskin_prompt_tokens(const uint32_t *tokens,
                                          size_t count,
                                          struct siskin_prompt **out);

// A conversation as the model's chat template lays it out, ready for the next answer.
struct siskin_error *siskin_prompt_chat(const struct siskin_model *model,
                                        const struct siskin_chat *chat,
                                        struct siskin_prompt **out);

// A conversation as far as where the user's next words will go. An answer of at most 0 tokens
// reads it ahead of the question.
struct siskin_error *siskin_prompt_chat_prefix(const struct siskin_model *model,
                                               const struct siskin_chat *chat,
                                               struct siskin_prompt **out);

// Frees a prompt.
void siskin_prompt_free(struct siskin_prompt *prompt);

// Loads a reranker. The options for generating do not apply.
struct siskin_error *siskin_reranker_open(const char *path,
                                          const struct siskin_model_options *options,
                                          struct siskin_reranker **out);

// The same from a part of an open file, as for siskin_model_open_fd.
struct siskin_error *siskin_reranker_open_fd(int fd,
                                             uint64_t offset,
                                             uint64_t length,
                                             const struct siskin_model_options *options,
                                             struct siskin_reranker **out);

// The most tokens that a query and a document may have together, with their special tokens.
size_t siskin_reranker_token_limit(const struct siskin_reranker *reranker);

// Scores each of `count` documents against a query. The options may be NULL.
struct siskin_error *siskin_reranker_rank(const struct siskin_reranker *reranker,
                                          const char *query,
                                          size_t length,
                                          const char *const *documents,
                                          const size_t *lengths,
                                          size_t count,
                                          const struct siskin_rank_options *options,
                                          struct siskin_ranking **out);

// As siskin_model_release_memory.
uint64_t siskin_reranker_release_memory(const struct siskin_reranker *reranker);

// Frees a reranker.
void siskin_reranker_free(struct siskin_reranker *reranker);

// Makes options that hold the defaults.
struct siskin_error *siskin_rank_options_new(struct siskin_rank_options **out);

// Cuts the end off the longer of a query and a document that are too long together, which is
// otherwise an error.
struct siskin_error *siskin_rank_options_set_truncate(struct siskin_rank_options *options,
                                                      bool truncate);

// A flag that stops the work with SISKIN_ERROR_CANCELLED.
struct siskin_error *siskin_rank_options_set_cancel(struct siskin_rank_options *options,
                                                    const struct siskin_cancel *cancel);

// Frees options.
void siskin_rank_options_free(struct siskin_rank_options *options);

// The number of documents.
size_t siskin_ranking_count(const struct siskin_ranking *ranking);

// Each document's logit, in their order. Higher is better, and its sigmoid is a probability. They
// last as long as the handle.
const float *siskin_ranking_scores(const struct siskin_ranking *ranking);

// The documents' indices, from the highest score to the lowest. They last as long as the handle.
const size_t *siskin_ranking_best_first(const struct siskin_ranking *ranking);

// The number of tokens that were read for them all.
size_t siskin_ranking_token_count(const struct siskin_ranking *ranking);

// Frees a ranking.
void siskin_ranking_free(struct siskin_ranking *ranking);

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

// Adds to a token's logit. Negative infinity rules the token out. Call it for each token.
struct siskin_error *siskin_generate_options_set_logit_bias(struct siskin_generate_options *options,
                                                            uint32_t token,
                                                            float bias);

// Keeps the tokens whose logits are within `n` standard deviations of the highest. 0 or less is
// off, which is the default.
struct siskin_error *siskin_generate_options_set_top_n_sigma(struct siskin_generate_options *options,
                                                             float n);

// Keeps the tokens whose surprise is nearest to the entropy, until they hold more than `p`, from 0
// to 1. Default 1.
struct siskin_error *siskin_generate_options_set_typical_p(struct siskin_generate_options *options,
                                                           float p);

// The fewest tokens that typical sampling, top-p, min-p and XTC may leave. Default 0.
struct siskin_error *siskin_generate_options_set_min_keep(struct siskin_generate_options *options,
                                                          size_t tokens);

// The chance, at each token, that XTC acts. Default 0.
struct siskin_error *siskin_generate_options_set_xtc_probability(struct siskin_generate_options *options,
                                                                 float probability);

// Of the tokens at least this probable, XTC leaves only the least likely. Default 0.1.
struct siskin_error *siskin_generate_options_set_xtc_threshold(struct siskin_generate_options *options,
                                                               float threshold);

// Lets the temperature move this far either way, rising with the entropy. Default 0.
struct siskin_error *siskin_generate_options_set_dynatemp_range(struct siskin_generate_options *options,
                                                                float range);

// The power of the entropy that a dynamic temperature follows. Default 1.
struct siskin_error *siskin_generate_options_set_dynatemp_exponent(struct siskin_generate_options *options,
                                                                   float exponent);

// Turns on DRY: a token that would extend a repeat of n tokens loses multiplier * base ^ (n -
// allowed length) from its logit. Default 0.
struct siskin_error *siskin_generate_options_set_dry_multiplier(struct siskin_generate_options *options,
                                                                float multiplier);

// How fast DRY's penalty grows with the length of a repeat. 1 or more; default 1.75.
struct siskin_error *siskin_generate_options_set_dry_base(struct siskin_generate_options *options,
                                                          float base);

// The longest sequence that DRY lets the model repeat freely. Default 2.
struct siskin_error *siskin_generate_options_set_dry_allowed_length(struct siskin_generate_options *options,
                                                                    size_t tokens);

// How many of the latest tokens DRY looks at, the prompt's included. Default 64.
struct siskin_error *siskin_generate_options_set_dry_penalty_last_n(struct siskin_generate_options *options,
                                                                    size_t tokens);

// The texts that a repeat does not reach across, for DRY. Default a newline, `:`, `"` and `*`.
struct siskin_error *siskin_generate_options_set_dry_sequence_breakers(struct siskin_generate_options *options,
                                                                       const char *const *texts,
                                                                       const size_t *lengths,
                                                                       size_t count);

// Uses Mirostat 1 or 2 in place of the filters. Default 0, for off.
struct siskin_error *siskin_generate_options_set_mirostat(struct siskin_generate_options *options,
                                                          uint8_t version);

// The surprise of a token that Mirostat aims at, in bits. Default 5.
struct siskin_error *siskin_generate_options_set_mirostat_tau(struct siskin_generate_options *options,
                                                              float bits);

// Mirostat's learning rate. Default 0.1.
struct siskin_error *siskin_generate_options_set_mirostat_eta(struct siskin_generate_options *options,
                                                              float rate);

// Runs only these samplers, in this order. The default is "penalties", "dry", "top_n_sigma",
// "top_k", "typ_p", "top_p", "min_p", "xtc" and "temperature".
struct siskin_error *siskin_generate_options_set_samplers(struct siskin_generate_options *options,
                                                          const char *const *names,
                                                          size_t count);

// Writes the tokens and their KV cache to a file that only this user can read, with any notes of
// the caller's, such as a chat's messages. The file appears whole or not at all, and replaces no
// other kind of file.
struct siskin_error *siskin_session_save(struct siskin_session *session,
                                         const char *path,
                                         const char *notes,
                                         size_t length);

// Reads and checks the tokens and the notes, but not yet the KV cache.
struct siskin_error *siskin_saved_session_open(const char *path, struct siskin_saved_session **out);

// The notes, followed by a NUL. They last as long as the handle.
const char *siskin_saved_session_notes(const struct siskin_saved_session *saved);

// The length of the notes, in bytes.
size_t siskin_saved_session_notes_length(const struct siskin_saved_session *saved);

// The tokens. They last as long as the handle.
const uint32_t *siskin_saved_session_tokens(const struct siskin_saved_session *saved);

// The number of those.
size_t siskin_saved_session_token_count(const struct siskin_saved_session *saved);

// Replaces a session's tokens with the saved ones, and drops any unfinished answer. `cached`,
// unless it is NULL, gets how many need not be read again. That is 0 if the KV cache is damaged,
// or from other weights, kernels or another release, so a file never changes an answer. An opened
// file serves for one such call.
struct siskin_error *siskin_session_restore(struct siskin_session *session,
                                            struct siskin_saved_session *saved,
                                            size_t *cached);

// Frees the handle, and leaves the file.
void siskin_saved_session_free(struct siskin_saved_session *saved);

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

// The seed that repeats the answer that was last started, or 0 if that has been dropped.
uint64_t siskin_session_seed(const struct siskin_session *session);

// Makes a session with the same tokens, which goes on by itself. It takes constant time: the two
// share their KV cache until one adds to it. An unfinished answer goes on only in the original.
struct siskin_error *siskin_session_fork(struct siskin_session *session,
                                         struct siskin_session **out);

// The tokens so far, prompts and answers alike, until the session next changes. Those of a picture
// are 2^31 or more.
const uint32_t *siskin_session_tokens(const struct siskin_session *session);

// The number of those.
size_t siskin_session_token_count(const struct siskin_session *session);

// Keeps only the first `count` tokens, and drops any unfinished answer.
struct siskin_error *siskin_session_rewind(struct siskin_session *session, size_t count);

// Makes it cheap for a model with recurrent or sliding layers to rewind to the tokens so far. It
// drops any unfinished answer.
struct siskin_error *siskin_session_checkpoint(struct siskin_session *session);

// Appends tokens, for a sampler of your own, and drops any unfinished answer. It writes a row of
// siskin_model_vocabulary_size logits for each of the last `keep` tokens. `capacity` counts
// floats.
struct siskin_error *siskin_session_eval(struct siskin_session *session,
                                         const uint32_t *tokens,
                                         size_t count,
                                         size_t keep,
                                         float *logits,
                                         size_t capacity);

// Chooses how strongly each of the model's adapters applies, in their order. Those past `count`
// get 0. It drops any unfinished answer, and the next one reads its prompt anew.
struct siskin_error *siskin_session_set_adapter_scales(struct siskin_session *session,
                                                       const float *scales,
                                                       size_t count);

// The scale of one of the model's adapters in this session.
float siskin_session_adapter_scale(const struct siskin_session *session, size_t index);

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

// As siskin_model_detokenize, for the bytes of one token, which may be a part of a character.
struct siskin_error *siskin_model_token_bytes(const struct siskin_model *model,
                                              uint32_t token,
                                              char *bytes,
                                              size_t capacity,
                                              size_t *length);

// Whether a token ends an answer.
bool siskin_model_is_end(const struct siskin_model *model, uint32_t token);

// Offers tools to the model, as a JSON list in OpenAI's form. Its calls then come in the pieces'
// tool calls, and not as text.
struct siskin_error *siskin_chat_set_tools(struct siskin_chat *chat,
                                           const char *json,
                                           size_t length);

// Says whether the model must call a tool: one of the SISKIN_TOOL_CHOICE values. `name` is the
// tool for SISKIN_TOOL_CHOICE_NAMED, and otherwise NULL.
struct siskin_error *siskin_chat_set_tool_choice(struct siskin_chat *chat,
                                                 int32_t choice,
                                                 const char *name);

// Says whether one answer may hold several calls. By default it may.
struct siskin_error *siskin_chat_set_parallel_tool_calls(struct siskin_chat *chat, bool parallel);

// Adds the assistant's message that made `count` calls, with any text that came before them.
struct siskin_error *siskin_chat_push_tool_calls(struct siskin_chat *chat,
                                                 const char *text,
                                                 size_t length,
                                                 const struct siskin_tool_call *calls,
                                                 size_t count);

// Adds the result of the call that has this id.
struct siskin_error *siskin_chat_push_tool_result(struct siskin_chat *chat,
                                                  const char *id,
                                                  const char *text,
                                                  size_t length);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SISKIN_H */
