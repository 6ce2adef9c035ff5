package siskin.llm;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.File;
import org.junit.function.ThrowingRunnable;

/** What the tests share. */
final class Support {
  /** A byte of text is one token in it, and a greedy answer is an endless run of letters. */
  static final File MODEL = new File(System.getProperty("model"));

  private Support() {}

  static GenerateOptions endless() {
    return new GenerateOptions().temperature(0);
  }

  static GenerateOptions greedy(int tokens) {
    return endless().maxTokens(tokens);
  }

  static String answer(Model model, GenerateOptions options) {
    try (Session session = model.newSession()) {
      return session.generate("Once", options).getText();
    }
  }

  static void assertFails(SiskinException.Kind kind, String words, ThrowingRunnable call) {
    SiskinException failure = assertThrows(SiskinException.class, call);
    assertEquals(failure.getMessage(), kind, failure.getKind());
    assertTrue(failure.getMessage(), failure.getMessage().contains(words));
  }
}
