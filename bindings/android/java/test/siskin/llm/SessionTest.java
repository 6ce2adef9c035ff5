package siskin.llm;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static siskin.llm.Support.MODEL;
import static siskin.llm.Support.answer;
import static siskin.llm.Support.assertFails;
import static siskin.llm.Support.beside;
import static siskin.llm.Support.endless;
import static siskin.llm.Support.greedy;
import static siskin.llm.Support.letters;
import static siskin.llm.Support.runningIn;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Future;
import org.junit.After;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import siskin.llm.SiskinException.Kind;

/** Reading ahead, forking, saving and restoring. */
public class SessionTest {
  @Rule public final TemporaryFolder folder = new TemporaryFolder();
  private final Model model = Model.open(MODEL);
  private final Session session = model.newSession();
  private final String document = letters(200);

  @After
  public void close() {
    model.close();
  }

  private static void assertReadAhead(Model model, Chat start, Chat whole, int unread) {
    Session session = model.newSession();
    assertTrue(session.prefill(start));
    Answer answer = session.generate(whole, greedy(4));
    assertEquals(model.newSession().generate(whole, greedy(4)).getText(), answer.getText());
    assertEquals(unread, answer.getPromptTokens() - answer.getCachedTokens());
  }

  @Test
  public void prefillLeavesOnlyTheQuestionToRead() {
    // The question, and ChatML's two control tokens and its words around them.
    int rest = "Why?".length() + 2 + "\nassistant\n".length();
    for (File file : new File[] {MODEL, beside("draft_head.gguf")}) {
      try (Model model = Model.open(file)) {
        Chat whole = new Chat().system(document).user("Why?");
        assertReadAhead(model, new Chat().system(document), whole, rest);
        assertReadAhead(model, new Chat().user(document), new Chat().user(document + "Why?"), rest);
      }
    }
    assertTrue(session.prefill(document));
    assertEquals(201, session.generate(document + "?", greedy(1)).getCachedTokens());
  }

  @Test
  public void prefillSuitsTemplatesThatNeedQuestions() {
    String template = "{{ messages[0].content + ':' + messages[1].content }}!";
    try (Model strict = Model.open(MODEL, new LoadOptions().chatTemplate(template))) {
      Chat start = new Chat().system(document);
      assertReadAhead(strict, start, new Chat().system(document).user("Why?"), 5);
      assertEquals(1, start.getSize());
    }
  }

  @Test
  public void prefillIsCancelledInEachWay() throws Exception {
    String book = letters(500_000);
    List<Runnable> stops =
        Arrays.asList(session::cancel, () -> session.generate("Once"), session::close);
    for (String stage : new String[] {"start|next", "next"}) {
      for (Runnable stop : stops.subList(0, stage.equals("next") ? 3 : 2)) {
        assertEquals(answer(model, greedy(8)), session.generate("Once", greedy(8)).getText());
        Future<Boolean> prefill = runningIn(stage, () -> session.prefill(book));
        stop.run();
        assertFalse(prefill.get());
      }
    }
    assertThrows(IllegalStateException.class, () -> session.prefill("Once"));
  }

  @Test
  public void prefillRefusesWhatIsTooLong() {
    try (Model small = Model.open(MODEL, new LoadOptions().contextSize(64))) {
      assertFails(Kind.PROMPT_TOO_LONG, "64", () -> small.newSession().prefill(document));
    }
  }

  @Test
  public void forkSharesTheCacheAndGoesOnAlone() {
    session.prefill(document);
    final int[] tokens = session.getTokens();
    long used = model.getCacheStats().getUsedBytes();
    Session fork = session.fork();
    assertEquals(used, model.getCacheStats().getUsedBytes());

    Answer answer = fork.generate(document + "?", greedy(8));
    assertEquals(201, answer.getCachedTokens());
    assertArrayEquals(tokens, session.getTokens());
    assertEquals(session.generate(document + "?", greedy(8)).getText(), answer.getText());

    session.close();
    assertThrows(IllegalStateException.class, session::fork);
    assertEquals(201 + 1 + 8, fork.getTokens().length);
    model.close();
    assertThrows(IllegalStateException.class, fork::getTokens);
  }

  @Test
  public void savedSessionIsRestoredInAnotherModel() {
    File file = new File(folder.getRoot(), "🐦.session");
    session.prefill(document);
    session.save(file);
    assertEquals("", SavedSession.open(file).getNotes());
    session.save(file, "\"🐦\"\n");
    assertEquals("\"🐦\"\n", SavedSession.open(file).getNotes());
    assertEquals(document, model.decode(SavedSession.open(file).getTokens()));

    try (Model other = Model.open(MODEL)) {
      Session restored = other.newSession();
      Answer dropped = restored.generate("Once", endless());
      assertEquals(201, restored.restore(file));
      assertEquals(Finish.CANCELLED, dropped.getFinish());
      Answer answer = restored.generate(document + "?", greedy(8));
      assertEquals(201, answer.getCachedTokens());
      assertEquals(session.generate(document + "?", greedy(8)).getText(), answer.getText());
    }
    LoadOptions quantised = new LoadOptions().cacheTypes(CacheType.Q8_0, CacheType.Q8_0);
    try (Model other = Model.open(MODEL, quantised)) {
      assertEquals(0, other.newSession().restore(file));
    }
  }

  @Test
  public void restoringNeedsNoRoomForTheOldCache() {
    File file = new File(folder.getRoot(), "saved");
    session.prefill(letters(1000));
    session.save(file);
    long budget = model.getCacheStats().getUsedBytes() * 3 / 2;
    try (Model tight = Model.open(MODEL, new LoadOptions().cacheMemory(budget))) {
      Session full = tight.newSession();
      full.prefill("?" + letters(1000));
      assertEquals(1001, full.restore(file));
    }
  }

  @Test
  public void answerGoesOnAfterSaveAndFork() throws Exception {
    File file = new File(folder.getRoot(), "saved");
    Answer answer = session.generate("Once", endless());
    final Future<String> text = runningIn("next", answer::getText);
    session.save(file);
    int[] forked = session.fork().getTokens();
    while (session.getTokens().length <= forked.length) {
      Thread.yield();
    }
    session.cancel();
    assertTrue(("Once" + text.get()).startsWith(model.decode(forked)));
    assertTrue(model.decode(forked).startsWith(model.decode(SavedSession.open(file).getTokens())));
  }

  @Test
  public void badFilesLoseNothing() throws IOException {
    session.prefill(document);
    File other = folder.newFile();
    Files.write(other.toPath(), Native.bytes(document));
    assertFails(Kind.INVALID_INPUT, other.getName(), () -> session.save(other));
    assertEquals(200, other.length());
    assertFails(Kind.INVALID_INPUT, other.getName(), () -> session.restore(other));

    File file = new File(folder.getRoot(), "saved");
    assertFails(Kind.IO, "saved", () -> session.restore(file));
    assertFails(Kind.INVALID_INPUT, "folder", () -> session.save(new File(other, "saved")));
    session.save(file);
    try (Model small = Model.open(MODEL, new LoadOptions().contextSize(64))) {
      assertFails(Kind.PROMPT_TOO_LONG, "64", () -> small.newSession().restore(file));
    }
    Files.write(file.toPath(), Arrays.copyOf(Files.readAllBytes(file.toPath()), 100));
    assertFails(Kind.INVALID_FILE, "saved", () -> SavedSession.open(file));
    assertFails(Kind.INVALID_FILE, "saved", () -> session.restore(file));
    assertEquals(201, session.generate(document + "?", greedy(1)).getCachedTokens());
  }
}
