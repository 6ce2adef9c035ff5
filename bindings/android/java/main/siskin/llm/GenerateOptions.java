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
  private byte[] grammar;
  private Boolean ignoreEos;
  private Boolean controlTokens;
  private Integer logprobs;
  private Integer promptLogprobs;
  private Float topNsigma;
  private Float typicalP;
  private Integer minKeep;
  private Float xtcProbability;
  private Float xtcThreshold;
  private Float dynatempRange;
  private Float dynatempExponent;
  private Float dryMultiplier;
  private Float dryBase;
  private Integer dryAllowedLength;
  private Integer dryPenaltyLastN;
  private Integer mirostat;
  private Float mirostatTau;
  private Float mirostatEta;
  private byte[][] drySequenceBreakers;
  private byte[][] samplers;
  private int[] biasedTokens = {};
  private float[] biases = {};
  private float[] adapterScales;
  private Boolean drafts;
  private Handle draftModel;
  private Integer draftMaxTokens;
  private Float draftMinChance;

  /** Makes settings under which the model writes until it is done or the context is full. */
  public GenerateOptions() {}

  /** Stops after this many tokens. With 0, the prompt is only read, ready for a later answer. */
  public GenerateOptions maxTokens(int tokens) {
    maxTokens = Native.atLeast(0, tokens, "maxTokens");
    return this;
  }

  /** Adds a string that ends the answer, and is left out of it. */
  public GenerateOptions stop(String text) {
    stops = Native.append(stops, text);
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

  /** Holds the whole answer to a grammar in GBNF. It cannot go with a schema, or with tools. */
  public GenerateOptions grammar(String gbnf) {
    grammar = Native.bytes(gbnf);
    return this;
  }

  /** Never chooses a token that would end the answer. */
  public GenerateOptions ignoreEos(boolean ignore) {
    ignoreEos = ignore;
    return this;
  }

  /** Spells out control tokens, which otherwise give no text. End tokens never do. */
  public GenerateOptions controlTokens(boolean spell) {
    controlTokens = spell;
    return this;
  }

  /**
   * Gives {@link Piece#getLogprobs}, each with this many alternatives.
   */
  public GenerateOptions logprobs(int alternatives) {
    logprobs = Native.atLeast(0, alternatives, "logprobs");
    return this;
  }

  /**
   * Gives {@link Answer#getPromptLogprobs}, each with this many alternatives. All of the prompt is
   * then read, whatever is cached. It may hold no picture.
   */
  public GenerateOptions promptLogprobs(int alternatives) {
    promptLogprobs = Native.atLeast(0, alternatives, "promptLogprobs");
    return this;
  }

  /** Keeps the logits within this many standard deviations of the highest. Default off. */
  public GenerateOptions topNsigma(float deviations) {
    topNsigma = deviations;
    return this;
  }

  /**
   * Keeps the tokens whose surprise is nearest to the entropy, until they hold more than this share
   * of the probability. Default 1, which is off.
   */
  public GenerateOptions typicalP(float share) {
    typicalP = share;
    return this;
  }

  /** Sets the fewest tokens that typical sampling, top-p, min-p and XTC may leave. Default 0. */
  public GenerateOptions minKeep(int tokens) {
    minKeep = Native.atLeast(0, tokens, "minKeep");
    return this;
  }

  /** Sets the chance, at each token, that XTC ("exclude top choices") acts. Default 0. */
  public GenerateOptions xtcProbability(float probability) {
    xtcProbability = probability;
    return this;
  }

  /** Makes XTC leave only the least likely of the tokens this probable. Default 0.1. */
  public GenerateOptions xtcThreshold(float probability) {
    xtcThreshold = probability;
    return this;
  }

  /** Lets the temperature move this far either way, rising with the entropy. Default 0. */
  public GenerateOptions dynatempRange(float range) {
    dynatempRange = range;
    return this;
  }

  /** Sets the power of the entropy that a dynamic temperature follows. Default 1. */
  public GenerateOptions dynatempExponent(float exponent) {
    dynatempExponent = exponent;
    return this;
  }

  /**
   * Turns on DRY. A token that would extend a repeat of n tokens loses {@code multiplier * base ^
   * (n - allowedLength)} from its logit. Default 0, which is off.
   */
  public GenerateOptions dryMultiplier(float multiplier) {
    dryMultiplier = multiplier;
    return this;
  }

  /** Sets how fast DRY's penalty grows with the length of a repeat. 1 or more; default 1.75. */
  public GenerateOptions dryBase(float base) {
    dryBase = base;
    return this;
  }

  /** Sets the longest sequence that DRY lets the model repeat freely. Default 2. */
  public GenerateOptions dryAllowedLength(int tokens) {
    dryAllowedLength = Native.atLeast(0, tokens, "dryAllowedLength");
    return this;
  }

  /** Sets how many of the latest tokens DRY looks at. Default 64. */
  public GenerateOptions dryPenaltyLastN(int tokens) {
    dryPenaltyLastN = Native.atLeast(0, tokens, "dryPenaltyLastN");
    return this;
  }

  /** Uses Mirostat 1 or 2 in place of the filters. Default 0, which is off. */
  public GenerateOptions mirostat(int version) {
    mirostat = Native.atLeast(0, version, "mirostat");
    return this;
  }

  /** Sets the surprise of a token that Mirostat aims at. Default 5. */
  public GenerateOptions mirostatTau(float bits) {
    mirostatTau = bits;
    return this;
  }

  /** Sets Mirostat's learning rate. Default 0.1. */
  public GenerateOptions mirostatEta(float rate) {
    mirostatEta = rate;
    return this;
  }

  /**
   * Sets the texts that a repeat does not reach across, for DRY. The default is a newline, a colon,
   * a double quote and an asterisk.
   */
  public GenerateOptions drySequenceBreakers(String... texts) {
    drySequenceBreakers = Native.allBytes(Arrays.asList(texts));
    return this;
  }

  /**
   * Runs only these samplers, in this order. The default is {@code penalties}, {@code dry}, {@code
   * top_n_sigma}, {@code top_k}, {@code typ_p}, {@code top_p}, {@code min_p}, {@code xtc} and
   * {@code temperature}.
   */
  public GenerateOptions samplers(String... names) {
    samplers = Native.allBytes(Arrays.asList(names));
    return this;
  }

  /**
   * Adds to a token's logit. Negative infinity rules the token out. Call it for each token, which
   * {@link Model#encode} finds.
   */
  public GenerateOptions logitBias(int token, float bias) {
    Native.atLeast(0, token, "token");
    biasedTokens = Arrays.copyOf(biasedTokens, biasedTokens.length + 1);
    biasedTokens[biasedTokens.length - 1] = token;
    biases = Native.append(biases, bias);
    return this;
  }

  /**
   * Sets how strongly each of the model's adapters applies to this answer, in place of {@link
   * Session#setAdapterScales}. Those past the end get 0.
   */
  public GenerateOptions adapterScales(float... scales) {
    adapterScales = scales.clone();
    return this;
  }

  /** Guesses tokens ahead, to check several in one pass. A piece may then have several tokens. */
  public GenerateOptions draft(Draft draft) {
    draftModel = draft.model;
    draftMaxTokens = draft.maxTokens;
    draftMinChance = draft.minChance;
    drafts = true;
    return this;
  }
}
