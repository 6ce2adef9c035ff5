/**
 * Runs quantised GGUF language models on the CPU or a GPU.
 *
 * <p>Open a {@link siskin.llm.Model}, start a {@link siskin.llm.Session} on it, and read an {@link
 * siskin.llm.Answer}. Loading and reading block, so keep them off the main thread. No argument may
 * be null.
 */
package siskin.llm;
