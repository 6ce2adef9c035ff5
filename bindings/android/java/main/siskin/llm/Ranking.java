package siskin.llm;

/** A score for each document. */
public final class Ranking {
  private final float[] scores;
  private final int[] bestFirst;
  private final int tokens;

  /** Rust calls this. */
  private Ranking(float[] scores, int[] bestFirst, int tokens) {
    this.scores = scores;
    this.bestFirst = bestFirst;
    this.tokens = tokens;
  }

  /**
   * Returns each document's logit, in their order. Higher is better, and its sigmoid is a
   * probability.
   */
  public float[] getScores() {
    return scores.clone();
  }

  /** Returns the documents' indices, from the highest score to the lowest. */
  public int[] getBestFirst() {
    return bestFirst.clone();
  }

  /** Returns the number of tokens that were read for them all. */
  public int getTokens() {
    return tokens;
  }
}
