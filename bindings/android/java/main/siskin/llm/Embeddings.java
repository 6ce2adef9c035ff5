package siskin.llm;

import java.util.AbstractList;
import java.util.RandomAccess;

/** A vector of length 1 for each text, in their order. The list cannot be changed. */
public final class Embeddings extends AbstractList<float[]> implements RandomAccess {
  private final float[][] vectors;
  private final int tokens;

  /** Rust calls this. */
  private Embeddings(float[][] vectors, int tokens) {
    this.vectors = vectors;
    this.tokens = tokens;
  }

  @Override
  public float[] get(int index) {
    return vectors[index];
  }

  @Override
  public int size() {
    return vectors.length;
  }

  /** Returns the number of tokens that were read for them all. */
  public int getTokens() {
    return tokens;
  }
}
