package siskin.llm;

import java.io.File;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

/**
 * One conversation with a {@link Model}, and what the model remembers of it.
 *
 * <p>A prompt is always the whole input. The tokens at its start that the session already holds are
 * not read again. A session writes one answer at a time: starting another cancels the last.
 *
 * <p>Any thread may call it. Calls that only look at it, such as {@link #save} and {@link #fork},
 * wait for the piece that is being written, and the answer then goes on.
 */
public final class Session implements AutoCloseable {
  private final Model model;
  private final Handle handle;
  /** Held while native code works, which may be for long. It is fair, so a reader starves none. */
  private final Lock work = new ReentrantLock(true);
  /** Guards the fields below. It is never held for long, so that cancelling need not wait. */
  private final Object state = new Object();

  private Answer current;
  private boolean closed;

  Session(Model model, long address) {
    this.model = model;
    handle = new Handle("session", address, Native::freeSession);
  }

  /** Answers the last message of a conversation. */
  public Answer generate(Chat chat) {
    return generate(chat, new GenerateOptions());
  }

  /** Answers the last message of a conversation, with these settings. */
  public Answer generate(Chat chat, GenerateOptions options) {
    return start(chat.snapshot(), options);
  }

  /** Continues a plain text. */
  public Answer generate(String text) {
    return generate(text, new GenerateOptions());
  }

  /** Continues a plain text, with these settings. */
  public Answer generate(String text, GenerateOptions options) {
    return start(Native.bytes(text), options);
  }

  /**
   * Reads a conversation ahead of its next question, such as while the user types, so that the
   * answer starts sooner. If the last message is the user's, it may still grow. Like an answer,
   * this cancels the last one and is cancelled by the next.
   *
   * @return false if it was cancelled. What it had read is kept.
   */
  public boolean prefill(Chat chat) {
    Chat.Snapshot prefix = chat.snapshot();
    prefix.isPrefix = !Boolean.TRUE.equals(prefix.continueFinalMessage);
    return read(prefix);
  }

  /**
   * Reads the start of a plain text, as {@link #prefill(Chat)} reads a conversation.
   */
  public boolean prefill(String text) {
    return read(Native.bytes(text));
  }

  /** Cancels the answer or the prefill that is under way, if there is one. It does not wait. */
  public void cancel() {
    synchronized (state) {
      cancel(current);
    }
  }

  void cancel(Answer answer) {
    synchronized (state) {
      if (answer == current) {
        handle.useIfOpen(
            session -> {
              Native.cancel(session);
              return null;
            });
      }
    }
  }

  /**
   * Returns a session with the same tokens, which goes on by itself and is closed by itself. It
   * copies nothing: the two share their KV cache until one of them adds to it.
   */
  public Session fork() {
    return model.adopt(locked(() -> handle.use(Native::fork)));
  }

  /**
   * Writes the tokens and their KV cache to a file, which appears whole or not at all. It may
   * replace an earlier saved session, but no other kind of file.
   */
  public void save(File file) {
    save(file, "");
  }

  /**
   * Saves with any text of the app's, such as its messages, for {@link SavedSession#getNotes}.
   */
  public void save(File file, String notes) {
    byte[] path = Native.bytes(file.getPath());
    byte[] text = Native.bytes(notes);
    work.lock();
    try {
      handle.run(session -> Native.save(session, path, text));
    } finally {
      work.unlock();
    }
  }

  /**
   * Cancels any answer, and replaces the tokens with a saved session's. After an error, they are as
   * they were.
   *
   * <p>The saved KV cache is used only if it is undamaged, and was made from the same weights and
   * adapters by the same release, kernels and device. Otherwise the next prompt is read afresh, so
   * a file never changes an answer.
   *
   * @return how many tokens need not be read again
   */
  public int restore(File file) {
    byte[] path = Native.bytes(file.getPath());
    return alone(() -> handle.use(session -> Native.restore(session, path)));
  }

  /** Returns the tokens so far, of prompts and answers alike. Those of a picture are negative. */
  public int[] getTokens() {
    return locked(() -> handle.use(Native::tokens));
  }

  /**
   * Returns the scale of each of the model's adapters, for answers that choose none of their own.
   */
  public float[] getAdapterScales() {
    return locked(() -> handle.use(Native::adapterScales));
  }

  /**
   * Cancels any answer, and sets how strongly each of the model's adapters applies. Those past the
   * end get 0. After a change, the next prompt is read afresh.
   */
  public void setAdapterScales(float[] scales) {
    float[] copy = scales.clone();
    alone(
        () -> {
          handle.run(session -> Native.setAdapterScales(session, copy));
          return null;
        });
  }

  /**
   * Cancels any answer and frees the session. Any thread may call this, at any time and repeatedly.
   */
  @Override
  public void close() {
    synchronized (state) {
      dropCurrent();
      closed = true;
    }
    handle.close();
    model.forget(this);
  }

  /** Returns the answer's next piece, or null if the session has dropped the answer. */
  Piece next(Answer answer) {
    try {
      return locked(() -> isCurrent(answer) ? handle.useIfOpen(Native::next) : null);
    } catch (CancellationException whileEncoding) {
      return null;
    }
  }

  private boolean read(Object prompt) {
    return start(prompt, new GenerateOptions().maxTokens(0)).getFinish() != Finish.CANCELLED;
  }

  private Answer start(Object prompt, GenerateOptions options) {
    Objects.requireNonNull(options);
    Answer answer = new Answer(this);
    return alone(
        () -> {
          handle.run(session -> begin(session, answer, prompt, options));
          return answer;
        });
  }

  private void begin(long session, Answer answer, Object prompt, GenerateOptions options) {
    // The answer is current from here on, since compiling a schema or decoding a picture is slow.
    synchronized (state) {
      if (closed) {
        return;
      }
      Native.resetCancel(session);
      current = answer;
    }
    try {
      Native.start(session, prompt, options);
    } catch (CancellationException whileCompiling) {
      dropCurrent();
    }
  }

  /** Cancels any answer, and makes a call that no other overlaps. */
  private <T> T alone(Supplier<T> call) {
    // The first frees the lock from a long pass. The second meets an answer begun meanwhile.
    dropCurrent();
    return locked(
        () -> {
          dropCurrent();
          return call.get();
        });
  }

  private <T> T locked(Supplier<T> call) {
    work.lock();
    try {
      return call.get();
    } finally {
      work.unlock();
    }
  }

  private boolean isCurrent(Answer answer) {
    synchronized (state) {
      return answer == current;
    }
  }

  private void dropCurrent() {
    synchronized (state) {
      cancel(current);
      current = null;
    }
  }
}
