package siskin.llm;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertSame;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static siskin.llm.Support.MODEL;
import static siskin.llm.Support.answer;
import static siskin.llm.Support.assertFails;
import static siskin.llm.Support.beside;
import static siskin.llm.Support.greedy;

import android.content.res.AssetFileDescriptor;
import android.content.res.AssetManager;
import android.os.ParcelFileDescriptor;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CancellationException;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import siskin.llm.SiskinException.Kind;

/** The ways to open a model. */
public class LoadingTest {
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  private static void assertUsual(Model opened) {
    try (Model usual = Model.open(MODEL);
        Model model = opened) {
      assertEquals(answer(usual, greedy(8)), answer(model, greedy(8)));
    }
  }

  @Test
  public void pathsMayHoldEmoji() throws IOException {
    File file = new File(folder.getRoot(), "🐦.gguf");
    assertFails(Kind.IO, "🐦.gguf", () -> Model.open(file));
    Files.copy(MODEL.toPath(), file.toPath());
    assertUsual(Model.open(file));
  }

  @Test
  public void descriptorMayBeClosedAtOnce() throws IOException {
    ParcelFileDescriptor file = new ParcelFileDescriptor(MODEL);
    Model model = Model.open(file);
    file.close();
    assertUsual(model);
    assertFails(Kind.INVALID_INPUT, "closed", () -> Model.open(file));
  }

  @Test
  public void assetIsReadFromTheMiddleOfItsPackage() throws IOException {
    File apk = folder.newFile();
    try (OutputStream output = Files.newOutputStream(apk.toPath())) {
      output.write(new byte[100]);
      Files.copy(MODEL.toPath(), output);
      output.write(new byte[100]);
    }
    ParcelFileDescriptor file = new ParcelFileDescriptor(apk);
    assertFails(Kind.INVALID_FILE, "zeros", () -> Model.open(file));

    AssetFileDescriptor part = new AssetFileDescriptor(file, 100, MODEL.length());
    AssetManager assets = new AssetManager(Collections.singletonMap("tiny.gguf", part));
    assertUsual(Model.open(assets, "tiny.gguf"));
    assertEquals("the asset is closed", -1, file.getFd());
    assertFails(Kind.IO, "noCompress", () -> Model.open(assets, "other.gguf"));
  }

  @Test
  public void optionsTakeEffect() {
    LoadOptions options = new LoadOptions().threads(3).batchSize(2).contextSize(64);
    try (Model model = Model.open(MODEL, options.kernels("portable").chatTemplate("abc"))) {
      assertEquals(64, model.getContextSize());
      assertEquals("portable", model.getKernels());
      assertEquals(4, model.countTokens(new Chat().user("Hello")));
    }
    assertThrows(SiskinException.class, () -> Model.open(MODEL, options.kernels("abacus")));
    assertThrows(IllegalArgumentException.class, () -> options.threads(0));
    assertThrows(NullPointerException.class, () -> Model.open(MODEL, null));
  }

  @Test
  public void deviceIsChosenByName() {
    LoadOptions options = new LoadOptions().deviceCache(folder.getRoot());
    try (Model model = Model.open(MODEL, options)) {
      assertEquals("cpu", model.getDevice());
      assertEquals(0, model.getGpuLayers());
    }
    List<Gpu> gpus = Gpu.list(options);
    assertTrue(folder.getRoot().list().length > 0);
    assertFails(Kind.INVALID_INPUT, "vulkan", () -> Model.open(MODEL, options.device("abacus")));
    options.device("vulkan:" + gpus.size());
    assertFails(Kind.UNSUPPORTED, "no device", () -> Model.open(MODEL, options));
    assertThrows(IllegalArgumentException.class, () -> options.gpuLayers(-1));

    if (System.getenv("SISKIN_TEST_DEVICE") != null) {
      Gpu gpu = gpus.get(0);
      assertTrue(gpu.getMemoryBytes() > 0 && !gpu.getName().isEmpty());
      Model model = Model.open(MODEL, options.device(gpu.getDevice()).gpuLayers(1));
      assertEquals("vulkan:0", model.getDevice());
      assertEquals(1, model.getGpuLayers());
      assertUsual(model);
    }
  }

  @Test
  public void packedCacheIsWrittenAndUsed() {
    LoadOptions options = new LoadOptions().packedCache(folder.getRoot());
    assertUsual(Model.open(MODEL, options));
    assertTrue(folder.getRoot().list().length > 0);
    assertUsual(Model.open(MODEL, options));
  }

  @Test
  public void expandedCodebooksTakeMoreRoom() {
    File file = beside("codebooks.gguf");
    LoadOptions options = new LoadOptions().packedCache(folder.getRoot());
    try (Model compact = Model.open(file, options)) {
      long bytes = folder.getRoot().listFiles()[0].length();
      try (Model expanded = Model.open(file, options.expandCodebooks(true))) {
        assertTrue(folder.getRoot().listFiles()[0].length() > bytes);
        assertEquals(answer(compact, greedy(8)), answer(expanded, greedy(8)));
      }
    }
  }

  @Test
  public void listenerHearsProgress() {
    long[] seen = {0, 0};
    LoadOptions.Listener listener =
        (done, total) -> {
          assertTrue(seen[0] <= done && done <= total);
          seen[0] = done;
          seen[1] = total;
          return true;
        };
    assertUsual(Model.open(MODEL, new LoadOptions().onProgress(listener)));
    assertTrue(seen[0] > 0 && seen[0] == seen[1]);
  }

  @Test
  public void listenerStopsTheLoad() {
    LoadOptions atOnce = new LoadOptions().onProgress((done, total) -> false);
    assertThrows(CancellationException.class, () -> Model.open(MODEL, atOnce));
    LoadOptions atTheEnd = new LoadOptions().onProgress((done, total) -> done < total);
    assertThrows(CancellationException.class, () -> Model.open(MODEL, atTheEnd));

    RuntimeException own = new ArithmeticException();
    LoadOptions.Listener faulty =
        (done, total) -> {
          throw own;
        };
    LoadOptions options = new LoadOptions().onProgress(faulty);
    assertSame(own, assertThrows(RuntimeException.class, () -> Model.open(MODEL, options)));
  }
}
