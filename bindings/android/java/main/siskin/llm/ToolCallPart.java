package siskin.llm;

/** The next part of a tool call, as the model writes it. */
public final class ToolCallPart {
  private final int index;
  private final String name;
  private final String arguments;

  /** Rust calls this. */
  private ToolCallPart(int index, byte[][] texts) {
    this.index = index;
    name = Native.textOrNull(texts[0]);
    arguments = Native.text(texts[1]);
  }

  /** Returns which of the answer's calls this is part of, from 0. */
  public int getIndex() {
    return index;
  }

  /** Returns the tool's name in a call's first part, and null in the others. */
  public String getName() {
    return name;
  }

  /** Returns more of the arguments. A call's parts add up to a JSON object. */
  public String getArguments() {
    return arguments;
  }
}
