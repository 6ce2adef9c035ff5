package siskin.llm;

/** What went wrong, in words that name the cause. */
public final class SiskinException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The class of a failure, for a program to act on. Later versions may add some. */
  public enum Kind {
    /** A file could not be read or written. */
    IO,
    /** A file is damaged, incomplete, or not what it should be. */
    INVALID_FILE,
    /** Valid, but not something that this build or this CPU can do. */
    UNSUPPORTED,
    /** The caller passed a value that cannot be used. */
    INVALID_INPUT,
    /** A prompt is longer than the context. */
    PROMPT_TOO_LONG,
    /** A chat template is missing or faulty, or refused the conversation. */
    TEMPLATE,
    /** The memory could not be had. */
    OUT_OF_MEMORY,
    /** A fault in Siskin itself. A session that met one may fail all its later calls. */
    INTERNAL,
    /** The model's finished answer does not fit its schema. Asking again may give one that does. */
    INVALID_ANSWER
  }

  private final Kind kind;

  SiskinException(Kind kind, String message, Throwable cause) {
    super(message, cause);
    this.kind = kind;
  }

  /** Returns the class of this failure. */
  public Kind getKind() {
    return kind;
  }
}
