package siskin.llm;

import java.util.Objects;

/**
 * One conversation with a {@link Model}, and what the model remembers of it.
 *
 * <p>A prompt is always the whole input. The tokens at its start that the session already holds are
 * not read again. A session writes one answer at a time: starting another cancels the last.
 */
public final class Session implements AutoCloseable {
  private final Model model;
  private final Handle handle;
  /** Held while native code works on an answer, which may be for long. */
  private final Object work = new Object();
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

  private Answer start(Object prompt, GenerateOptions options) {
    Objects.requireNonNull(options);
    // The first call frees the lock from a long pass. The second meets an answer begun meanwhile.
    dropCurrent();
    synchronized (work) {
      dropCurrent();
      handle.use(
          session -> {
            Native.start(session, prompt, options);
            return null;
          });
      Answer answer = new Answer(this);
      synchronized (state) {
        current = closed ? null : answer;
      }
      return answer;
    }
  }

  /** Returns the answer's next piece, or null if the session has dropped the answer. */
  Piece next(Answer answer) {
    synchronized (work) {
      synchronized (state) {
        if (answer != current) {
          return null;
        }
      }
      return handle.useIfOpen(Native::next);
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

  private void dropCurrent() {
    synchronized (state) {
      cancel(current);
      current = null;
    }
  }
}
