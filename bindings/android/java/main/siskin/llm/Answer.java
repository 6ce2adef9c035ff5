package siskin.llm;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import siskin.llm.Piece.Count;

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
  private final List<String> toolNames = new ArrayList<>();
  private final List<StringBuilder> toolArguments = new ArrayList<>();
  private final List<Logprob> logprobs = new ArrayList<>();
  private final List<Logprob> promptLogprobs = new ArrayList<>();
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
    return (int) readAll().get(Count.PROMPT_TOKENS);
  }

  /** Returns how many of the prompt's tokens did not have to be read again. */
  public int getCachedTokens() {
    return (int) readAll().get(Count.CACHED_TOKENS);
  }

  /** Returns the number of tokens in the answer, an end token included. */
  public int getGeneratedTokens() {
    return (int) readAll().get(Count.GENERATED_TOKENS);
  }

  /** Returns how many of those were thoughts. */
  public int getReasoningTokens() {
    return (int) readAll().get(Count.REASONING_TOKENS);
  }

  /**
   * Returns how many tokens were guessed, with {@link GenerateOptions#draft}.
   */
  public int getDraftedTokens() {
    return (int) readAll().get(Count.DRAFTED_TOKENS);
  }

  /** Returns how many of the guesses were right. */
  public int getAcceptedTokens() {
    return (int) readAll().get(Count.ACCEPTED_TOKENS);
  }

  /** Returns the nanoseconds from the start until the first token was chosen. */
  public long getPromptNanos() {
    return readAll().get(Count.PROMPT_NANOS);
  }

  /** Returns the nanoseconds from the first token to the last. */
  public long getGenerationNanos() {
    return readAll().get(Count.GENERATION_NANOS);
  }

  /** Returns the seed that repeats this answer. */
  public long getSeed() {
    return readAll().get(Count.SEED);
  }

  /** Returns the stop string that ended the answer, or null if none did. */
  public String getStopString() {
    return readAll().stopString;
  }

  /**
   * Returns the whole calls that the model made. Unless the answer ended with {@link
   * Finish#TOOL_CALLS}, its last call may have been cut short, and is left out.
   */
  public List<ToolCall> getToolCalls() {
    int unfinished = getFinish() == Finish.TOOL_CALLS ? 0 : 1;
    List<ToolCall> calls = new ArrayList<>();
    for (int index = 0; index < toolNames.size() - unfinished; index++) {
      // Some templates show ids to the model, so random ones would keep a seed from repeating.
      String id = "call_" + getPromptTokens() + "_" + index;
      calls.add(new ToolCall(id, toolNames.get(index), toolArguments.get(index).toString()));
    }
    return Collections.unmodifiableList(calls);
  }

  /**
   * Returns one for each token of the answer, with {@link GenerateOptions#logprobs}.
   */
  public List<Logprob> getLogprobs() {
    readAll();
    return Collections.unmodifiableList(logprobs);
  }

  /**
   * Returns one for each of the prompt's tokens but its first, with {@link
   * GenerateOptions#promptLogprobs}.
   */
  public List<Logprob> getPromptLogprobs() {
    readAll();
    return Collections.unmodifiableList(promptLogprobs);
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
    logprobs.addAll(last.getLogprobs());
    promptLogprobs.addAll(last.promptLogprobs);
    for (ToolCallPart part : last.getToolCalls()) {
      if (part.getName() != null) {
        toolNames.add(part.getName());
        toolArguments.add(new StringBuilder());
      }
      toolArguments.get(part.getIndex()).append(part.getArguments());
    }
    return last;
  }
}
