package siskin.llm;

import java.util.HashSet;
import java.util.Set;
import java.util.function.LongFunction;

/**
 * A flag that any thread may raise, to stop an {@link Embedder} or a {@link Reranker}. Each call
 * that has it then throws a {@link java.util.concurrent.CancellationException}. It stays raised.
 */
public final class Cancel {
  /** The native flags of the calls under way. */
  private final Set<Long> flags = new HashSet<>();

  private boolean cancelled;

  /** Makes a flag that has not been raised. */
  public Cancel() {}

  /** Raises the flag. */
  public synchronized void cancel() {
    cancelled = true;
    for (long flag : flags) {
      Native.raiseFlag(flag);
    }
  }

  /** Returns whether it has been raised. */
  public synchronized boolean isCancelled() {
    return cancelled;
  }

  /** Makes a call with a native flag, which either of two may raise. */
  static <T> T during(Cancel first, Cancel second, LongFunction<T> call) {
    long flag = Native.newFlag();
    try {
      first.add(flag);
      second.add(flag);
      return call.apply(flag);
    } finally {
      first.remove(flag);
      second.remove(flag);
      Native.freeFlag(flag);
    }
  }

  private synchronized void add(long flag) {
    flags.add(flag);
    if (cancelled) {
      Native.raiseFlag(flag);
    }
  }

  private synchronized void remove(long flag) {
    flags.remove(flag);
  }
}
