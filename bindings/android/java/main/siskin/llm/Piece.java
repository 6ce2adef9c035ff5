package siskin.llm;

/**
 * The next part of an {@link Answer}.
 */
public final class Piece {
  private static final byte[] EMPTY = {};

  /** Stands before an answer's first piece. */
  static final Piece FIRST = new Piece(EMPTY, EMPTY, null, 0, 0, 0);

  /** Null for all but the last piece. */
  final Finish finish;

  final int promptTokens;
  final int cachedTokens;
  final int generatedTokens;
  private final String text;
  private final String reasoning;

  /** Rust calls this. */
  private Piece(
      byte[] text, byte[] reasoning, String finish, int prompt, int cached, int generated) {
    this.text = Native.text(text);
    this.reasoning = Native.text(reasoning);
    this.finish = finish == null ? null : Finish.valueOf(finish);
    promptTokens = prompt;
    cachedTokens = cached;
    generatedTokens = generated;
  }

  /** Returns the new text, in whole characters. It may be empty. */
  public String getText() {
    return text;
  }

  /** Returns the new thinking, if it is split from the text or the answer has a schema. */
  public String getReasoning() {
    return reasoning;
  }

  /** Returns the new text. */
  @Override
  public String toString() {
    return text;
  }

  /** Returns a piece that follows this one, and ends an answer that its session has dropped. */
  Piece cancelled() {
    String reason = Finish.CANCELLED.name();
    return new Piece(EMPTY, EMPTY, reason, promptTokens, cachedTokens, generatedTokens);
  }
}
