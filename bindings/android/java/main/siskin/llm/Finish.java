package siskin.llm;

/** Why an answer ended. Later versions may add reasons. */
public enum Finish {
  /** The model chose to end it. */
  END_TOKEN,
  /** The text reached a stop string. */
  STOP_STRING,
  /** It reached its limit of tokens. */
  TOKEN_LIMIT,
  /** The session has no room for another token. */
  CONTEXT_FULL,
  /** It was cancelled, or its session began another answer or was closed. */
  CANCELLED,
  /** The model has made tool calls, all of them whole, and waits for their results. */
  TOOL_CALLS
}
