package siskin.llm;

/**
 * Whether the model must call a tool, for {@link Chat#toolChoice}.
 */
public final class ToolChoice {
  /** It answers with text, calls or both, as it likes. This is the default. */
  public static final ToolChoice AUTO = new ToolChoice("auto", null);
  /** It is not shown the tools. */
  public static final ToolChoice NONE = new ToolChoice("none", null);
  /** It answers only with calls, whose arguments fit their tools' schemas. */
  public static final ToolChoice REQUIRED = new ToolChoice("required", null);

  final byte[] kind;
  final byte[] name;

  private ToolChoice(String kind, byte[] name) {
    this.kind = Native.bytes(kind);
    this.name = name;
  }

  /** Makes it answer with one call of this tool, whose arguments fit its schema. */
  public static ToolChoice named(String name) {
    return new ToolChoice("named", Native.bytes(name));
  }
}
