package siskin.llm;

/** The state of a model's KV cache. Counts are since the model was loaded. */
public final class CacheStats {
  private final long[] values;

  CacheStats(long[] values) {
    this.values = values;
  }

  /** Returns the number of prompts of which at least 16 tokens did not have to be read. */
  public long getHits() {
    return values[0];
  }

  /** Returns the number of other prompts. */
  public long getMisses() {
    return values[1];
  }

  /** Returns how many shared prefixes were dropped to free memory. */
  public long getEvictions() {
    return values[2];
  }

  /** Returns how many shared prefixes are kept now. */
  public int getPrefixes() {
    return (int) values[3];
  }

  /** Returns the memory that sessions and shared prefixes hold. What they share counts once. */
  public long getUsedBytes() {
    return values[4];
  }

  /** Returns the most that they may hold. */
  public long getBudgetBytes() {
    return values[5];
  }
}
