package siskin.llm;

import java.util.function.LongConsumer;
import java.util.function.LongFunction;

/**
 * A native object. It is freed once it is closed and no call is using it, so closing neither waits
 * for a call nor pulls the object from under it.
 */
final class Handle {
  private final String name;
  private final long address;
  private final LongConsumer free;
  /** The calls under way, and one more until it is closed. */
  private int users = 1;

  private boolean closed;

  Handle(String name, long address, LongConsumer free) {
    this.name = name;
    this.address = address;
    this.free = free;
  }

  /** Makes a call with the object's address. */
  <T> T use(LongFunction<T> call) {
    hold();
    return finish(call);
  }

  /** Makes a call with the object's address, or returns null if the object is closed. */
  <T> T useIfOpen(LongFunction<T> call) {
    return acquire() ? finish(call) : null;
  }

  /** Makes a call that returns nothing. */
  void run(LongConsumer call) {
    hold();
    try {
      call.accept(address);
    } finally {
      release();
    }
  }

  /**
   * Returns the address, which is good until {@link #release}. Rust calls both, too.
   */
  long hold() {
    if (!acquire()) {
      throw new IllegalStateException("the " + name + " is closed");
    }
    return address;
  }

  void close() {
    synchronized (this) {
      if (closed) {
        return;
      }
      closed = true;
    }
    release();
  }

  private synchronized boolean acquire() {
    if (!closed) {
      users++;
    }
    return !closed;
  }

  private <T> T finish(LongFunction<T> call) {
    try {
      return call.apply(address);
    } finally {
      release();
    }
  }

  private void release() {
    synchronized (this) {
      if (--users > 0) {
        return;
      }
    }
    free.accept(address);
  }
}
