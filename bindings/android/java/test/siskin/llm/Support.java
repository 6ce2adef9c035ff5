package siskin.llm;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import org.junit.function.ThrowingRunnable;

/** What the tests share. */
final class Support {
  /** A byte of text is one token in it, and a greedy answer is an endless run of letters. */
  static final File MODEL = new File(System.getProperty("model"));

  private Support() {}

  /** Returns one of the files that are written with the model. */
  static File beside(String name) {
    return new File(MODEL.getParentFile(), name);
  }

  /** Returns the numbers that transformers gave. */
  static double[] recorded(String name) throws IOException {
    List<String> lines = Files.readAllLines(beside(name).toPath());
    return lines.stream().mapToDouble(Double::parseDouble).toArray();
  }

  /** Returns a text that does not repeat itself. */
  static String letters(int count) {
    StringBuilder text = new StringBuilder();
    new Random(1).ints(count, 'a', 'z' + 1).forEach(text::appendCodePoint);
    return text.toString();
  }

  /** Returns the prompt that a conversation becomes, without its control tokens. */
  static String prompt(Model model, Chat chat) {
    try (Session session = model.newSession()) {
      session.generate(chat, greedy(0)).getFinish();
      return model.decode(session.getTokens());
    }
  }

  /** Makes a call on another thread, and waits until it is in a native method that matches. */
  static <T> FutureTask<T> runningIn(String methods, Callable<T> call) {
    FutureTask<T> task = new FutureTask<>(call);
    Thread thread = new Thread(task);
    thread.start();
    while (!task.isDone()
        && Arrays.stream(thread.getStackTrace())
            .noneMatch(it -> it.isNativeMethod() && it.getMethodName().matches(methods))) {
      Thread.yield();
    }
    return task;
  }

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
