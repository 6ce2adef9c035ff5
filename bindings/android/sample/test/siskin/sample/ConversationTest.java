package siskin.sample;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.rules.Timeout;
import siskin.llm.Chat;
import siskin.llm.GenerateOptions;
import siskin.llm.LoadOptions;
import siskin.llm.Model;
import siskin.sample.Conversation.Phase;

/** The app without its activity, on the real library. */
public class ConversationTest {
  /** A byte of text is one token in it, and a greedy answer never ends by itself. */
  private static final String MODEL = System.getProperty("model");

  private static final File CLI = new File(System.getProperty("cli"));
  private static final int ENDLESS = Integer.MAX_VALUE;

  @Rule public final TemporaryFolder temporary = new TemporaryFolder();
  @Rule public final Timeout timeout = Timeout.seconds(600);

  private final ExecutorService worker = Executors.newSingleThreadExecutor();
  private final List<Model> opened = new ArrayList<>();
  private int contextSize = 1 << 20;
  private File folder;
  private Conversation app;

  @Before
  public void makeFolder() throws IOException {
    folder = temporary.newFolder();
  }

  /** Ends all that a test has left running. */
  @After
  public void close() {
    app.stop();
    settle();
    worker.shutdown();
    opened.forEach(Model::close);
  }

  @Test
  public void streamsWhatTheLibraryAnswers() {
    startWithModel(12);
    List<String> seen = new CopyOnWriteArrayList<>();
    app.observe(() -> seen.add(lastAnswer()));
    String first = ask("Hi");
    assertTrue(seen.toString(), seen.stream().distinct().count() > 6);
    assertTrue(seen.stream().allMatch(first::startsWith));

    Chat chat = new Chat().user("Hi");
    assertEquals(plainAnswer(chat), first);
    assertEquals(plainAnswer(chat.assistant(first).user("More")), ask("More"));
  }

  @Test
  public void stopKeepsWhatWasWritten() throws InterruptedException {
    startWithModel(ENDLESS);
    app.ask("Hi");
    awaitText(5);
    assertFalse(app.ask("Too soon"));
    assertFalse(app.clear());
    app.stop();
    settle();
    assertEquals(Phase.READY, app.phase());
    assertEquals(1, app.turns().size());
    assertTrue(lastAnswer().length() >= 5);
  }

  @Test
  public void stopIsHeardBeforeTheTaskHasBegun() {
    startWithModel(ENDLESS);
    stopAtOnce(() -> app.ask("Hi"));
    assertEquals("", lastAnswer());

    stopAtOnce(() -> app.measure(CLI, folder));
    assertNull(app.takeReport());

    stopAtOnce(() -> app.load(MODEL));
    assertEquals(Phase.NO_MODEL, app.phase());
    assertNull(app.error());
  }

  @Test
  public void answerGoesOnForTheNextObserver() throws InterruptedException {
    startWithModel(ENDLESS);
    app.ask("Hi");
    awaitText(3);
    app.observe(null);
    String before = lastAnswer();
    awaitText(before.length() + 3);
    assertEquals(Phase.ANSWERING, app.phase());
    assertTrue(lastAnswer().startsWith(before));
  }

  @Test
  public void comesBackWithItsModelAndItsCache() throws IOException {
    startWithModel(12);
    String question = " Ünï = 😀\n\\u #! ";
    final String first = ask(question);
    app.save();
    settle();
    restartFrom(copyOfFolder(), 12);

    assertEquals(Phase.READY, app.phase());
    assertEquals(question, app.turns().get(0).question);
    assertEquals(first, lastAnswer());
    Chat chat = new Chat().user(question).assistant(first).user("More");
    assertEquals(plainAnswer(chat), ask("More"));
    assertTrue(app.cachedTokens() > question.length());
  }

  @Test
  public void comesBackFromTheMiddleOfAnAnswer() throws IOException, InterruptedException {
    startWithModel(ENDLESS);
    app.ask("Hi");
    awaitText(5);
    final File withoutWarning = copyOfFolder();
    app.save();
    restartFrom(copyOfFolder(), 12);
    assertTrue(lastAnswer().length() >= 5);

    restartFrom(withoutWarning, 12);
    assertEquals("Hi", app.turns().get(0).question);
    assertEquals(plainAnswer(new Chat().user("Again")), ask("Again"));
  }

  @Test
  public void damagedCacheCostsOnlyTime() throws IOException {
    startWithModel(12);
    final String first = ask("Hi");
    Files.write(new File(folder, "session").toPath(), new byte[100]);
    restartFrom(folder, 12);
    assertTrue(app.error(), app.error().contains("session"));
    assertEquals(plainAnswer(new Chat().user("Hi").assistant(first).user("More")), ask("More"));

    app.save();
    restartFrom(folder, 12);
    ask("And more");
    assertNotEquals(0, app.cachedTokens());
  }

  @Test
  public void badFileIsNamedAndNotRemembered() throws IOException {
    startWithModel(12);
    ask("Hi");
    app.load(temporary.newFile("empty.gguf").getPath());
    settle();
    assertTrue(app.error(), app.error().contains("empty.gguf"));
    assertFalse(app.ask("More"));

    restartFrom(folder, 12);
    assertEquals(Phase.READY, app.phase());
    assertEquals(1, app.turns().size());
  }

  @Test
  public void fileThatIsPickedDuringLoadingWins() throws IOException {
    start(12);
    File other = new File(temporary.getRoot(), "other.gguf");
    Files.copy(new File(MODEL).toPath(), other.toPath());
    synchronized (app) {
      app.load(MODEL);
      app.load(other.getPath());
    }
    settle();
    assertEquals(other.getPath(), Transcript.read(new File(folder, "transcript.properties")).model);
  }

  @Test
  public void longChatIsFittedAndHugeQuestionRefused() {
    contextSize = 256;
    startWithModel(12);
    app.ask(new String(new char[300]).replace('\0', 'a'));
    settle();
    assertTrue(app.error(), app.error().contains("256"));
    for (int i = 0; i < 10; i++) {
      assertNotEquals("", ask("A question of some length"));
    }
    assertEquals(11, app.turns().size());
  }

  @Test
  public void clearingLeavesNothingOnTheDisk() {
    startWithModel(12);
    ask("Hi");
    app.save();
    assertTrue(app.clear());
    app.save();
    restartFrom(folder, 12);
    assertEquals(Phase.READY, app.phase());
    assertTrue(app.turns().isEmpty());
    assertFalse(new File(folder, "session").exists());
  }

  @Test
  public void trimmingFreesMemoryAndKeepsTheCache() {
    startWithModel(12);
    ask("Hi");
    assertNotEquals(0, opened.get(0).releaseMemory());
    ask("More");
    app.trimMemory();
    settle();
    assertEquals(0, opened.get(0).releaseMemory());
    ask("And more");
    assertNotEquals(0, app.cachedTokens());
  }

  @Test
  public void reportIsHandedOverOnce() {
    start(12);
    assertTrue(app.measure(CLI, folder));
    settle();
    String report = app.takeReport();
    assertTrue(report, report.contains("portable") && report.contains("GB/s"));
    assertNull(app.takeReport());

    app.measure(new File(folder, "missing"), folder);
    settle();
    assertTrue(app.error(), app.error().contains("missing"));
  }

  private void start(int maxTokens) {
    app = new Conversation(folder, worker, this::open, greedy(maxTokens));
    settle();
  }

  private void startWithModel(int maxTokens) {
    start(maxTokens);
    assertEquals(Phase.NO_MODEL, app.phase());
    app.load(MODEL);
    settle();
  }

  private void restartFrom(File files, int maxTokens) {
    app.stop();
    settle();
    folder = files;
    start(maxTokens);
  }

  /** Returns what a kill at this moment would leave. */
  private File copyOfFolder() throws IOException {
    File copy = temporary.newFolder();
    for (File file : folder.listFiles()) {
      Files.copy(file.toPath(), new File(copy, file.getName()).toPath());
    }
    return copy;
  }

  private Model open(String path, LoadOptions.Listener progress) {
    LoadOptions options = new LoadOptions().threads(1).contextSize(contextSize);
    Model model = Model.open(new File(path), options.onProgress(progress));
    opened.add(model);
    return model;
  }

  private String ask(String question) {
    assertTrue(app.ask(question));
    settle();
    assertNull(app.error());
    return lastAnswer();
  }

  private void stopAtOnce(Runnable task) {
    // The worker cannot get far without this lock.
    synchronized (app) {
      task.run();
      app.stop();
    }
    settle();
  }

  private String lastAnswer() {
    List<Turn> turns = app.turns();
    return turns.get(turns.size() - 1).answer;
  }

  private void awaitText(int length) throws InterruptedException {
    CountDownLatch written = new CountDownLatch(1);
    app.observe(
        () -> {
          if (lastAnswer().length() >= length) {
            written.countDown();
          }
        });
    written.await();
  }

  /** Waits until the worker has nothing to do. */
  private void settle() {
    // A task may queue another, which may queue the last.
    for (int i = 0; i < 3; i++) {
      CompletableFuture.runAsync(() -> {}, worker).join();
    }
    assertFalse(app.isBusy());
  }

  private String plainAnswer(Chat chat) {
    try (Model model = Model.open(new File(MODEL))) {
      return model.newSession().generate(chat, greedy(12)).getText();
    }
  }

  private static GenerateOptions greedy(int tokens) {
    GenerateOptions options = new GenerateOptions().temperature(0);
    return tokens == ENDLESS ? options : options.maxTokens(tokens);
  }
}
