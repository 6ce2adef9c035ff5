package siskin.llm;

import java.util.Objects;

/**
 * Settings for one call of a {@link Reranker}.
 */
public final class RankOptions {
  Cancel cancel = new Cancel();
  boolean truncate;

  /** Makes settings under which a query and a document that are too long together are an error. */
  public RankOptions() {}

  /** Cuts the end off the longer of the two until they fit. */
  public RankOptions truncate(boolean truncate) {
    this.truncate = truncate;
    return this;
  }

  /** Lets another thread stop the work. */
  public RankOptions cancel(Cancel cancel) {
    this.cancel = Objects.requireNonNull(cancel);
    return this;
  }
}
