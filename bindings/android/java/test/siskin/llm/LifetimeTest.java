package siskin.llm;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static siskin.llm.Support.MODEL;
import static siskin.llm.Support.answer;
import static siskin.llm.Support.endless;
import static siskin.llm.Support.greedy;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.Test;

/** Cancelling, closing and giving memory back. */
public class LifetimeTest {
  private static final int ROUNDS = 50;
  private static final int ALLOWED_KB = 2048;

  /** Stops an endless answer while another thread is reading it. */
  private static void assertCancels(Answer answer, Runnable stop) throws Exception {
    CountDownLatch begun = new CountDownLatch(1);
    CompletableFuture<Void> reader =
        CompletableFuture.runAsync(() -> answer.forEach(piece -> begun.countDown()));
    assertTrue(begun.await(10, TimeUnit.MINUTES));
    stop.run();
    reader.get(10, TimeUnit.MINUTES);
    assertEquals(Finish.CANCELLED, answer.getFinish());
  }

  @Test
  public void cancellingLeavesTheSessionUsable() throws Exception {
    try (Model model = Model.open(MODEL)) {
      Session session = model.newSession();
      Answer first = session.generate("Once", endless());
      assertCancels(first, first::cancel);
      Answer second = session.generate("Once", greedy(8));
      first.cancel();
      assertEquals(answer(model, greedy(8)), second.getText());
    }
  }

  @Test
  public void newAnswerCancelsTheLast() throws Exception {
    try (Model model = Model.open(MODEL)) {
      Session session = model.newSession();
      Answer[] next = new Answer[1];
      assertCancels(
          session.generate("Twice", endless()),
          () -> next[0] = session.generate("Once", greedy(8)));
      assertEquals(answer(model, greedy(8)), next[0].getText());
    }
  }

  @Test
  public void closingDuringAnAnswerCancelsIt() throws Exception {
    for (int round = 0; round < ROUNDS; round++) {
      Model model = Model.open(MODEL);
      Session session = model.newSession();
      assertCancels(
          session.generate("Once", endless()), round % 2 == 0 ? session::close : model::close);
      model.close();
    }
  }

  @Test
  public void idleMemoryIsGivenBack() {
    try (Model model = Model.open(MODEL)) {
      String expected = answer(model, greedy(8));
      assertTrue(model.releaseMemory() > 0);
      assertEquals(0, model.releaseMemory());
      assertEquals(expected, answer(model, greedy(8)));
    }
  }

  @Test
  public void closingTwiceIsHarmless() {
    Model model = Model.open(MODEL);
    Session session = model.newSession();
    final Answer unread = session.generate("Once");
    model.close();
    model.close();
    assertThrows(IllegalStateException.class, () -> session.generate("Once"));
    assertThrows(IllegalStateException.class, model::newSession);
    assertThrows(IllegalStateException.class, model::getContextSize);
    session.close();
    unread.cancel();
    assertEquals(Finish.CANCELLED, unread.getFinish());
  }

  private static long residentKilobytes() throws IOException {
    List<String> status = Files.readAllLines(Paths.get("/proc/self/status"));
    status.removeIf(line -> !line.startsWith("VmRSS:"));
    return Long.parseLong(status.get(0).replaceAll("\\D", ""));
  }

  private static int descriptors() {
    return new File("/proc/self/fd").list().length;
  }

  private static Model loadAndGenerate() {
    Model model = Model.open(MODEL, new LoadOptions().onProgress((done, total) -> true));
    Answer answer = model.newSession().generate(new Chat().user("Hi"), greedy(8));
    assertEquals(8, answer.getGeneratedTokens());
    return model;
  }

  @Test
  public void memoryStaysFlat() throws IOException {
    // The allocator keeps some memory for each thread, and takes a few rounds to settle.
    for (int round = 0; round < 10; round++) {
      loadAndGenerate().close();
    }
    final long before = residentKilobytes();
    final int descriptors = descriptors();
    for (int round = 0; round < ROUNDS; round++) {
      loadAndGenerate().close();
    }
    final long freed = residentKilobytes() - before;
    assertTrue(descriptors() <= descriptors);

    // Keeping the models shows that the measure would see a leak.
    List<Model> models = new ArrayList<>();
    while (models.size() < ROUNDS) {
      models.add(loadAndGenerate());
    }
    long kept = residentKilobytes() - before;
    models.forEach(Model::close);

    System.out.printf("%d rounds add %d KB, or %d KB if no model is closed%n", ROUNDS, freed, kept);
    assertTrue(freed < ALLOWED_KB && kept > 5 * ALLOWED_KB);
  }
}
