package siskin.llm;

import java.io.File;

/**
 * What a file from {@link Session#save} holds beside the KV cache. Reading it needs no model.
 */
public final class SavedSession {
  private final int[] tokens;
  private final String notes;

  /** Rust calls this. */
  private SavedSession(int[] tokens, byte[] notes) {
    this.tokens = tokens;
    this.notes = Native.text(notes);
  }

  /** Reads and checks the tokens and the notes. The file is not kept open. */
  public static SavedSession open(File file) {
    return Native.openSaved(Native.bytes(file.getPath()));
  }

  /** Returns the session's tokens. */
  public int[] getTokens() {
    return tokens.clone();
  }

  /** Returns the text that was saved with them. */
  public String getNotes() {
    return notes;
  }
}
