package siskin.llm;

import java.util.Objects;

/**
 * Settings for one call of an {@link Embedder}.
 */
public final class EmbedOptions {
  Cancel cancel = new Cancel();
  // Rust reads these by name. Null is the default.
  private Integer dimensions;
  private byte[] prompt;
  private Boolean truncate;

  /** Makes settings for whole vectors, with the model's default prompt. */
  public EmbedOptions() {}

  /** Keeps the first so many values of each vector, which suits models that were trained for it. */
  public EmbedOptions dimensions(int dimensions) {
    this.dimensions = Native.atLeast(1, dimensions, "dimensions");
    return this;
  }

  /**
   * Puts one of {@link Embedder#getPrompts}, such as {@code query}, before each text.
   */
  public EmbedOptions prompt(String name) {
    prompt = Native.bytes(name);
    return this;
  }

  /** Cuts the end off a text that is too long, which is otherwise an error. */
  public EmbedOptions truncate(boolean truncate) {
    this.truncate = truncate;
    return this;
  }

  /** Lets another thread stop the work. */
  public EmbedOptions cancel(Cancel cancel) {
    this.cancel = Objects.requireNonNull(cancel);
    return this;
  }
}
