package siskin.llm;

import java.util.Objects;

/** A model's call of a tool. */
public final class ToolCall {
  private final String id;
  private final String name;
  private final String arguments;

  /** Makes a call again, such as one of a conversation that the app has stored. */
  public ToolCall(String id, String name, String arguments) {
    this.id = Objects.requireNonNull(id);
    this.name = Objects.requireNonNull(name);
    this.arguments = Objects.requireNonNull(arguments);
  }

  /** Returns what ties the call to its result. */
  public String getId() {
    return id;
  }

  /** Returns the tool's name. */
  public String getName() {
    return name;
  }

  /** Returns the arguments, as a JSON object. */
  public String getArguments() {
    return arguments;
  }

  /** Returns the name and the arguments. */
  @Override
  public String toString() {
    return name + arguments;
  }
}
