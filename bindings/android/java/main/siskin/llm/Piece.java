package siskin.llm;

import java.util.List;

/**
 * The next part of an {@link Answer}.
 */
public final class Piece {
  /** The numbers that Rust passes, in their order. They cover the answer so far. */
  enum Count {
    PROMPT_TOKENS,
    CACHED_TOKENS,
    GENERATED_TOKENS,
    REASONING_TOKENS,
    DRAFTED_TOKENS,
    ACCEPTED_TOKENS,
    PROMPT_NANOS,
    GENERATION_NANOS,
    SEED
  }

  /** Stands before an answer's first piece. */
  static final Piece FIRST = empty(null, new long[Count.values().length]);

  /** Null for all but the last piece. */
  final Finish finish;

  final String stopString;
  final List<Logprob> promptLogprobs;
  private final String text;
  private final String reasoning;
  private final long[] counts;
  private final List<ToolCallPart> toolCalls;
  private final List<Logprob> logprobs;

  /** Rust calls this. */
  private Piece(
      byte[][] texts, long[] counts, ToolCallPart[] calls, Logprob[] own, Logprob[] ofPrompt) {
    text = Native.text(texts[0]);
    reasoning = Native.text(texts[1]);
    finish = texts[2] == null ? null : Finish.valueOf(Native.text(texts[2]));
    stopString = Native.textOrNull(texts[3]);
    this.counts = counts;
    toolCalls = Native.list(calls);
    logprobs = Native.list(own);
    promptLogprobs = Native.list(ofPrompt);
  }

  /** Returns the new text, in whole characters. It may be empty. */
  public String getText() {
    return text;
  }

  /** Returns the new thinking, if it is split from the text or the answer has a schema. */
  public String getReasoning() {
    return reasoning;
  }

  /**
   * Returns the new parts of tool calls. {@link Answer#getToolCalls} joins them.
   */
  public List<ToolCallPart> getToolCalls() {
    return toolCalls;
  }

  /**
   * Returns one for each token chosen since the last piece, with {@link GenerateOptions#logprobs}.
   * Their text may come in a later piece.
   */
  public List<Logprob> getLogprobs() {
    return logprobs;
  }

  /** Returns the new text. */
  @Override
  public String toString() {
    return text;
  }

  long get(Count count) {
    return counts[count.ordinal()];
  }

  /** Returns a piece that follows this one, and ends an answer that its session has dropped. */
  Piece cancelled() {
    return empty(Native.bytes(Finish.CANCELLED.name()), counts);
  }

  private static Piece empty(byte[] finish, long[] counts) {
    byte[][] texts = {{}, {}, finish, null};
    return new Piece(texts, counts, new ToolCallPart[0], new Logprob[0], new Logprob[0]);
  }
}
