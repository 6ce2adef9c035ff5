package siskin.llm;

import java.util.Arrays;

/**
 * Settings for one answer. A sampling value that is not set comes from the model's file, or else is
 * the default given here.
 */
public final class GenerateOptions {
  // Rust reads these by name. Null is the default.
  private Integer maxTokens;
  private byte[][] stops = {};
  private byte[] jsonSchema;
  private Boolean splitReasoning;
  private Float temperature;
  private Integer topK;
  private Float topP;
  private Float minP;
  private Integer repeatLastN;
  private Float repeatPenalty;
  private Float presencePenalty;
  private Float frequencyPenalty;
  private Long seed;

  /** Makes settings under which the model writes until it is done or the context is full. */
  public GenerateOptions() {}

  /** Stops after this many tokens. With 0, the prompt is only read, ready for a later answer. */
  public GenerateOptions maxTokens(int tokens) {
    maxTokens = Native.atLeast(0, tokens, "maxTokens");
    return this;
  }

  /** Adds a string that ends the answer, and is left out of it. */
  public GenerateOptions stop(String text) {
    byte[] added = Native.bytes(text);
    stops = Arrays.copyOf(stops, stops.length + 1);
    stops[stops.length - 1] = added;
    return this;
  }

  /**
   * Holds the answer to a JSON schema. It is whole, valid JSON if it ends with {@link
   * Finish#END_TOKEN}.
   */
  public GenerateOptions jsonSchema(String json) {
    jsonSchema = Native.bytes(json);
    return this;
  }

  /**
   * Moves the model's thinking out of the text, into {@link Piece#getReasoning}.
   */
  public GenerateOptions splitReasoning(boolean split) {
    splitReasoning = split;
    return this;
  }

  /** Divides the logits. 0 always takes the likeliest token. Default 0.8. */
  public GenerateOptions temperature(float temperature) {
    this.temperature = temperature;
    return this;
  }

  /** Keeps this many of the likeliest tokens, or all of them for 0. Default 40. */
  public GenerateOptions topK(int tokens) {
    topK = Native.atLeast(0, tokens, "topK");
    return this;
  }

  /** Keeps the fewest tokens whose probabilities add up to this, from 0 to 1. Default 0.95. */
  public GenerateOptions topP(float share) {
    topP = share;
    return this;
  }

  /** Keeps the tokens at least this share as likely as the likeliest. Default 0.05. */
  public GenerateOptions minP(float share) {
    minP = share;
    return this;
  }

  /** Sets how many of the latest tokens the penalties look at. Default 64. */
  public GenerateOptions repeatLastN(int tokens) {
    repeatLastN = Native.atLeast(0, tokens, "repeatLastN");
    return this;
  }

  /** Divides a recent token's logit, or multiplies it if it is negative. Above 0; default 1. */
  public GenerateOptions repeatPenalty(float penalty) {
    repeatPenalty = penalty;
    return this;
  }

  /** Takes this from a recent token's logit once. Default 0. */
  public GenerateOptions presencePenalty(float penalty) {
    presencePenalty = penalty;
    return this;
  }

  /** Takes this from a recent token's logit for each time that it occurs. Default 0. */
  public GenerateOptions frequencyPenalty(float penalty) {
    frequencyPenalty = penalty;
    return this;
  }

  /** Fixes the random numbers. Default random. */
  public GenerateOptions seed(long seed) {
    this.seed = seed;
    return this;
  }
}
