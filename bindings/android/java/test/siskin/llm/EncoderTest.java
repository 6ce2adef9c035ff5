package siskin.llm;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static siskin.llm.Support.assertFails;
import static siskin.llm.Support.beside;
import static siskin.llm.Support.recorded;
import static siskin.llm.Support.runningIn;

import android.content.res.AssetFileDescriptor;
import android.content.res.AssetManager;
import android.os.ParcelFileDescriptor;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.junit.After;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import siskin.llm.SiskinException.Kind;

/** Embedding and reranking. */
public class EncoderTest {
  /** Those that transformers was given. The last ends in a combining accent. */
  private static final List<String> TEXTS =
      Arrays.asList("a bad cab", "Dab a cab, cab a dab, a bad dab", "cabe" + (char) 0x301);

  private static final File EMBEDDER = beside("embedder.gguf");
  private static final File RERANKER = beside("reranker.gguf");
  private static final String TOO_LONG = String.join(" ", Collections.nCopies(2000, "cab"));

  @Rule public final TemporaryFolder folder = new TemporaryFolder();
  private final Embedder embedder = Embedder.open(EMBEDDER);
  private final Reranker reranker = Reranker.open(RERANKER);

  @After
  public void close() {
    embedder.close();
    reranker.close();
  }

  private static void assertRecorded(String name, List<float[]> rows) throws IOException {
    List<Double> values = new ArrayList<>();
    for (float[] row : rows) {
      for (double value : row) {
        values.add(value);
      }
    }
    assertArrayEquals(recorded(name), values.stream().mapToDouble(it -> it).toArray(), 2e-3);
  }

  private static void assertRecorded(Embedder opened) throws IOException {
    try (Embedder embedder = opened) {
      assertRecorded("embedder.txt", embedder.embed(TEXTS));
    }
  }

  private static void assertRecorded(Reranker opened) throws IOException {
    try (Reranker reranker = opened) {
      float[] scores = reranker.rank(TEXTS.get(0), TEXTS).getScores();
      assertRecorded("reranker.txt", Collections.singletonList(scores));
    }
  }

  @Test
  public void vectorsAreThoseOfTransformers() throws IOException {
    Embeddings vectors = embedder.embed(TEXTS);
    assertEquals(embedder.getDimensions(), vectors.get(2).length);
    assertEquals("cpu", embedder.getDevice());
    assertTrue(embedder.releaseMemory() > 0);
    assertEquals(100, embedder.embed(Collections.nCopies(100, "cab")).size());
    assertEquals(0, embedder.embed(Collections.emptyList()).size());
    assertRecorded(embedder);
  }

  @Test
  public void scoresAreThoseOfTransformers() throws IOException {
    Ranking ranking = reranker.rank(TEXTS.get(0), TEXTS);
    double[] sorted = recorded("reranker.txt");
    Arrays.sort(sorted);
    for (int place = 0; place < 3; place++) {
      assertEquals(sorted[2 - place], ranking.getScores()[ranking.getBestFirst()[place]], 2e-3);
    }
    assertEquals("cpu", reranker.getDevice());
    assertTrue(reranker.releaseMemory() > 0);
    assertRecorded(reranker);
  }

  private AssetManager packaged(File model) throws IOException {
    File apk = folder.newFile();
    try (OutputStream output = Files.newOutputStream(apk.toPath())) {
      output.write(new byte[100]);
      Files.copy(model.toPath(), output);
      output.write(new byte[100]);
    }
    ParcelFileDescriptor file = new ParcelFileDescriptor(apk);
    AssetFileDescriptor part = new AssetFileDescriptor(file, 100, model.length());
    return new AssetManager(Collections.singletonMap("model.gguf", part));
  }

  @Test
  public void descriptorsAndAssetsOpen() throws IOException {
    try (ParcelFileDescriptor first = new ParcelFileDescriptor(EMBEDDER);
        ParcelFileDescriptor second = new ParcelFileDescriptor(RERANKER)) {
      assertRecorded(Embedder.open(first));
      assertRecorded(Reranker.open(second));
    }
    assertRecorded(Embedder.open(packaged(EMBEDDER), "model.gguf"));
    assertRecorded(Reranker.open(packaged(RERANKER), "model.gguf"));
    LoadOptions refusing = new LoadOptions().onProgress((done, total) -> false);
    assertThrows(CancellationException.class, () -> Embedder.open(EMBEDDER, refusing));
  }

  @Test
  public void vectorsAreShortenedAndTextsCut() {
    float[] whole = embedder.embed(TEXTS).get(0);
    float length = (float) Math.hypot(whole[0], whole[1]);
    float[] start = embedder.embed(TEXTS, new EmbedOptions().dimensions(2)).get(0);
    assertArrayEquals(new float[] {whole[0] / length, whole[1] / length}, start, 1e-5f);

    List<String> texts = Arrays.asList(TOO_LONG);
    assertFails(Kind.PROMPT_TOO_LONG, "input 1", () -> embedder.embed(texts));
    Embeddings cut = embedder.embed(texts, new EmbedOptions().truncate(true));
    assertEquals(embedder.getTokenLimit(), cut.getTokens());
    assertFails(Kind.PROMPT_TOO_LONG, "document 1", () -> reranker.rank("cab", texts));
    Ranking ranking = reranker.rank("cab", texts, new RankOptions().truncate(true));
    assertEquals(reranker.getTokenLimit(), ranking.getTokens());
  }

  @Test
  public void promptGoesBeforeEachText() {
    assertEquals(Collections.singletonMap("query", "a "), embedder.getPrompts());
    Embeddings prompted = embedder.embed(Arrays.asList("cab"), new EmbedOptions().prompt("query"));
    assertArrayEquals(embedder.embed(Arrays.asList("a cab")).get(0), prompted.get(0), 0);
  }

  @Test
  public void wrongInputsAndModelsAreRefused() {
    assertFails(Kind.INVALID_INPUT, "input 2", () -> embedder.embed(Arrays.asList("cab", "")));
    assertFails(Kind.INVALID_INPUT, "query", () -> reranker.rank("", TEXTS));
    EmbedOptions options = new EmbedOptions().prompt("absent");
    assertFails(Kind.INVALID_INPUT, "absent", () -> embedder.embed(TEXTS, options));
    assertThrows(NullPointerException.class, () -> embedder.embed(Arrays.asList("cab", null)));
    assertThrows(SiskinException.class, () -> Reranker.open(EMBEDDER));
    assertThrows(SiskinException.class, () -> Embedder.open(RERANKER));
    assertThrows(SiskinException.class, () -> Model.open(EMBEDDER));
  }

  private static void assertCancels(Future<?> call, Runnable stop) {
    stop.run();
    Throwable cause = assertThrows(ExecutionException.class, call::get).getCause();
    assertEquals(CancellationException.class, cause.getClass());
  }

  @Test
  public void callsAreCancelledByFlagsAndByClosing() {
    List<String> many = Collections.nCopies(50_000, TEXTS.get(1));
    Cancel cancel = new Cancel();
    EmbedOptions options = new EmbedOptions().cancel(cancel);
    assertCancels(runningIn("embed", () -> embedder.embed(many, options)), cancel::cancel);
    assertTrue(cancel.isCancelled());
    RankOptions raised = new RankOptions().cancel(cancel);
    assertThrows(CancellationException.class, () -> reranker.rank("cab", TEXTS, raised));

    assertCancels(runningIn("embed", () -> embedder.embed(many)), embedder::close);
    assertCancels(runningIn("rank", () -> reranker.rank("cab", many)), reranker::close);
    assertThrows(IllegalStateException.class, () -> embedder.embed(TEXTS));
    assertThrows(IllegalStateException.class, reranker::getTokenLimit);
  }
}
