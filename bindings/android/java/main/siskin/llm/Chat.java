package siskin.llm;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;

/**
 * The messages of a conversation, the tools on offer, and the settings that a template reads. It is
 * for one thread at a time, and holds no native memory.
 *
 * <p>Text stays text, even where it spells a control token. JSON is checked when the chat is used.
 */
public final class Chat {
  private final List<byte[]> rolesAndTexts = new ArrayList<>();
  /** One for each message, or null where it has only text. */
  private final List<Details> details = new ArrayList<>();

  private Boolean reasoning;
  private byte[] reasoningEffort;
  private byte[][] variables = {};
  private byte[] tools;
  private ToolChoice toolChoice = ToolChoice.AUTO;
  private Boolean parallelToolCalls;
  private Boolean continueFinalMessage;

  /** Makes a conversation that has not begun. */
  public Chat() {}

  /** Adds instructions for the whole conversation. */
  public Chat system(String text) {
    return add("system", text, null);
  }

  /** Adds what the user says. */
  public Chat user(String text) {
    return add("user", text, null);
  }

  /**
   * Adds pictures, and what the user says after them. They need a {@link LoadOptions#projector}.
   */
  public Chat user(String text, Picture... pictures) {
    Details more = new Details();
    more.pictures = pictures.clone();
    for (Picture picture : more.pictures) {
      Objects.requireNonNull(picture);
    }
    return add("user", text, more);
  }

  /** Adds what the model said. */
  public Chat assistant(String text) {
    return add("assistant", text, null);
  }

  /**
   * Adds an answer, with its thinking and its tool calls. It first waits for whatever is unread.
   */
  public Chat assistant(Answer answer) {
    return assistant(answer.getText(), answer.getReasoning(), answer.getToolCalls());
  }

  /** Adds what the model said, thought and called. Any of those may be empty. */
  public Chat assistant(String text, String reasoning, List<ToolCall> calls) {
    Details more = new Details();
    more.reasoning = reasoning.isEmpty() ? null : Native.bytes(reasoning);
    List<String> texts = new ArrayList<>();
    for (ToolCall call : calls) {
      Collections.addAll(texts, call.getId(), call.getName(), call.getArguments());
    }
    more.calls = texts.isEmpty() ? null : Native.allBytes(texts);
    return add("assistant", text, more);
  }

  /** Adds the result of a call, after the answer that made it. */
  public Chat toolResult(ToolCall call, String result) {
    Details more = new Details();
    more.callId = Native.bytes(call.getId());
    more.toolName = Native.bytes(call.getName());
    return add("tool", result, more);
  }

  /** Adds any message, as JSON in OpenAI's form. */
  public Chat message(String json) {
    return add("json", json, null);
  }

  /** Takes the last message off, if there is one. */
  public Chat pop() {
    if (getSize() > 0) {
      remove(getSize() - 1);
    }
    return this;
  }

  /**
   * Offers tools to the model, as a JSON list in OpenAI's form. Its calls then come as {@link
   * Answer#getToolCalls}, and not as text.
   */
  public Chat tools(String json) {
    tools = Native.bytes(json);
    return this;
  }

  /** Says whether the model must call a tool. By default it decides. */
  public Chat toolChoice(ToolChoice choice) {
    toolChoice = Objects.requireNonNull(choice);
    return this;
  }

  /** Says whether one answer may hold several calls. By default it may. */
  public Chat parallelToolCalls(boolean parallel) {
    parallelToolCalls = parallel;
    return this;
  }

  /**
   * Asks a model that can think before it answers to do so, or not to. Unless this is called, the
   * template decides.
   */
  public Chat reasoning(boolean reasoning) {
    this.reasoning = reasoning;
    return this;
  }

  /**
   * Tells the template how hard to think, such as {@code low} or {@code high}. This turns {@link
   * #reasoning} on, except that {@code none} turns it off.
   */
  public Chat reasoningEffort(String effort) {
    reasoningEffort = Native.bytes(effort);
    reasoning = null;
    return this;
  }

  /** Hands each key of a JSON object to the template as a variable, beside any earlier ones. */
  public Chat variables(String json) {
    variables = Native.append(variables, json);
    return this;
  }

  /** Makes the model go on with the text of the last message. The answer holds only what is new. */
  public Chat continueFinalMessage(boolean continues) {
    continueFinalMessage = continues;
    return this;
  }

  /** Returns the number of messages. */
  public int getSize() {
    return details.size();
  }

  private Chat add(String role, String text, Details more) {
    Collections.addAll(rolesAndTexts, Native.bytes(role), Native.bytes(text));
    details.add(more);
    return this;
  }

  void remove(int index) {
    rolesAndTexts.subList(2 * index, 2 * index + 2).clear();
    details.remove(index);
  }

  Snapshot snapshot() {
    Snapshot snapshot = new Snapshot(rolesAndTexts.toArray(new byte[0][]), reasoning);
    snapshot.details = details.toArray(new Details[0]);
    snapshot.reasoningEffort = reasoningEffort;
    snapshot.variables = variables;
    snapshot.tools = tools;
    snapshot.toolChoice = toolChoice.kind;
    snapshot.toolName = toolChoice.name;
    snapshot.parallelToolCalls = parallelToolCalls;
    snapshot.continueFinalMessage = continueFinalMessage;
    return snapshot;
  }

  /** What a message may have beside its text. Rust reads these by name. */
  static final class Details {
    byte[] reasoning;
    /** The id, the name and the arguments of each. */
    byte[][] calls;

    byte[] callId;
    byte[] toolName;
    Picture[] pictures;
  }

  /** A conversation as Rust reads it. */
  static final class Snapshot {
    final byte[][] rolesAndTexts;
    final Boolean reasoning;
    Details[] details;
    byte[] reasoningEffort;
    byte[][] variables;
    byte[] tools;
    byte[] toolChoice;
    byte[] toolName;
    Boolean parallelToolCalls;
    Boolean continueFinalMessage;
    /** Whether the prompt is to stop where the user's next words will go. */
    Boolean isPrefix;

    Snapshot(byte[][] rolesAndTexts, Boolean reasoning) {
      this.rolesAndTexts = rolesAndTexts;
      this.reasoning = reasoning;
    }
  }
}
