package siskin.llm;

import java.util.Iterator;
import java.util.NoSuchElementException;

/**
 * An answer, which the model writes as it is read: piece by piece in a loop, or all at once through
 * a getter. A getter first waits for whatever is unread.
 *
 * <p>One thread at a time may read it, and any may {@link #cancel} it. If the model fails, or the
 * prompt is too long, reading throws a {@link SiskinException}.
 */
public final class Answer implements Iterable<Piece> {
  private final Session session;
  private final StringBuilder text = new StringBuilder();
  private final StringBuilder reasoning = new StringBuilder();
  private Piece last = Piece.FIRST;
  private SiskinException failure;

  Answer(Session session) {
    this.session = session;
  }

  /** Returns the pieces that have not been read yet. */
  @Override
  public Iterator<Piece> iterator() {
    return new Iterator<Piece>() {
      @Override
      public boolean hasNext() {
        return last.finish == null;
      }

      @Override
      public Piece next() {
        if (!hasNext()) {
          throw new NoSuchElementException("the answer has ended");
        }
        return read();
      }
    };
  }

  /**
   * Ends the answer with {@link Finish#CANCELLED}, even in the middle of a long prompt.
   */
  public void cancel() {
    session.cancel(this);
  }

  /** Returns the whole text. */
  public String getText() {
    readAll();
    return text.toString();
  }

  /** Returns all the thinking that was split from the text. */
  public String getReasoning() {
    readAll();
    return reasoning.toString();
  }

  /** Returns why the answer ended. */
  public Finish getFinish() {
    return readAll().finish;
  }

  /** Returns the number of tokens in the whole prompt. */
  public int getPromptTokens() {
    return readAll().promptTokens;
  }

  /** Returns how many of the prompt's tokens did not have to be read again. */
  public int getCachedTokens() {
    return readAll().cachedTokens;
  }

  /** Returns the number of tokens in the answer, an end token included. */
  public int getGeneratedTokens() {
    return readAll().generatedTokens;
  }

  private Piece readAll() {
    while (last.finish == null) {
      read();
    }
    return last;
  }

  private Piece read() {
    if (failure != null) {
      throw failure;
    }
    try {
      Piece piece = session.next(this);
      last = piece != null ? piece : last.cancelled();
    } catch (SiskinException thrown) {
      failure = thrown;
      throw thrown;
    }
    text.append(last.getText());
    reasoning.append(last.getReasoning());
    return last;
  }
}
