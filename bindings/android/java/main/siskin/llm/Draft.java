package siskin.llm;

/**
 * How to guess the next tokens, for {@link GenerateOptions#draft}: speculative decoding.
 *
 * <p>Right guesses make an answer faster. Its tokens are sampled as they would be without them, and
 * guessing stops while it does not pay.
 */
public final class Draft {
  final Handle model;
  Integer maxTokens;
  Float minChance;

  private Draft(Handle model) {
    this.model = model;
  }

  /**
   * Guesses that text which has begun to repeat the context will go on doing so. Where nothing
   * repeats, it asks the model's {@link LoadOptions#draftHead}, if that is loaded.
   */
  public static Draft ngrams() {
    return new Draft(null);
  }

  /**
   * Guesses as {@link #ngrams} does, but where nothing repeats, asks a much smaller model with the
   * same vocabulary. Load that with {@link LoadOptions#shareThreads}.
   *
   * <p>It must be open when an answer starts. Its memory is freed once it and the sessions that
   * have drafted with it are closed.
   */
  public static Draft model(Model small) {
    return new Draft(small.handle);
  }

  /** Sets the most tokens to guess for one pass, up to 63. The default is 15. */
  public Draft maxTokens(int tokens) {
    maxTokens = Native.atLeast(0, tokens, "maxTokens");
    return this;
  }

  /**
   * Guesses a token only if its chance of being used is above this, from 0 to 1. The default is an
   * estimate of what a guess costs, for the model and the CPU.
   */
  public Draft minChance(float chance) {
    if (!(chance >= 0 && chance <= 1)) {
      throw new IllegalArgumentException("minChance must be from 0 to 1, not " + chance);
    }
    minChance = chance;
    return this;
  }
}
