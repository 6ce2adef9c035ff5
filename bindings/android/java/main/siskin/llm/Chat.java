package siskin.llm;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * The messages of a conversation, for one thread at a time. Their text stays text, even where it
 * spells a control token. It holds no native memory.
 */
public final class Chat {
  private final List<byte[]> rolesAndTexts = new ArrayList<>();
  private Boolean reasoning;

  /** Makes a conversation that has not begun. */
  public Chat() {}

  /** Adds instructions for the whole conversation. */
  public Chat system(String text) {
    return add("system", text);
  }

  /** Adds what the user says. */
  public Chat user(String text) {
    return add("user", text);
  }

  /** Adds what the model said. */
  public Chat assistant(String text) {
    return add("assistant", text);
  }

  /** Takes the last message off, if there is one. */
  public Chat pop() {
    rolesAndTexts.subList(Math.max(0, rolesAndTexts.size() - 2), rolesAndTexts.size()).clear();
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

  /** Returns the number of messages. */
  public int getSize() {
    return rolesAndTexts.size() / 2;
  }

  private Chat add(String role, String text) {
    Collections.addAll(rolesAndTexts, Native.bytes(role), Native.bytes(text));
    return this;
  }

  void replace(byte[][] kept) {
    rolesAndTexts.clear();
    Collections.addAll(rolesAndTexts, kept);
  }

  Snapshot snapshot() {
    return new Snapshot(rolesAndTexts.toArray(new byte[0][]), reasoning);
  }

  /** A conversation as Rust reads it. */
  static final class Snapshot {
    final byte[][] rolesAndTexts;
    final Boolean reasoning;

    Snapshot(byte[][] rolesAndTexts, Boolean reasoning) {
      this.rolesAndTexts = rolesAndTexts;
      this.reasoning = reasoning;
    }
  }
}
