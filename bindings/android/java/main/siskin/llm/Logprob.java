package siskin.llm;

import java.util.List;

/**
 * A token and the natural logarithm of its probability. That is the model's own, before any step of
 * sampling.
 */
public final class Logprob {
  private final int token;
  private final float value;
  private final byte[] bytes;
  private final List<Logprob> alternatives;

  /** Rust calls this. */
  private Logprob(int token, float value, byte[] bytes, Logprob[] alternatives) {
    this.token = token;
    this.value = value;
    this.bytes = bytes;
    this.alternatives = Native.list(alternatives);
  }

  /** Returns the token's id. */
  public int getToken() {
    return token;
  }

  /** Returns the logarithm, which is 0 or less. */
  public float getValue() {
    return value;
  }

  /** Returns the token's text, with U+FFFD for a part of a character. A control token has none. */
  public String getText() {
    return Native.text(bytes);
  }

  /** Returns that text as UTF-8, which may be a part of a character. */
  public byte[] getBytes() {
    return bytes.clone();
  }

  /** Returns the likeliest tokens in its place, likeliest first. They have no alternatives. */
  public List<Logprob> getAlternatives() {
    return alternatives;
  }
}
