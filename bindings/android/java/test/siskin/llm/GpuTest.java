package siskin.llm;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;
import static org.junit.Assume.assumeTrue;
import static siskin.llm.Support.MODEL;
import static siskin.llm.Support.answer;
import static siskin.llm.Support.beside;
import static siskin.llm.Support.greedy;
import static siskin.llm.Support.recorded;

import java.io.IOException;
import java.util.Arrays;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** Running on a GPU. */
public class GpuTest {
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  @Test
  public void cpuModelHasNoGpu() {
    try (Model model = Model.open(MODEL)) {
      assertNull(model.getGpu());
      assertEquals(0, model.getMinGpuTokens());
    }
  }

  @Test
  public void gpuGivesTheAnswersOfTheCpu() throws IOException {
    if (System.getenv("SISKIN_TEST_DEVICE") == null) {
      System.out.println("skipped: the GPU's test, since SISKIN_TEST_DEVICE is not set");
      assumeTrue(false);
    }
    LoadOptions options = new LoadOptions().deviceCache(folder.getRoot()).device("vulkan");
    Gpu listed = Gpu.list(options).get(0);
    try (Model model = Model.open(MODEL, options);
        Model cpu = Model.open(MODEL);
        Embedder embedder = Embedder.open(beside("embedder.gguf"), options)) {
      assertEquals(answer(cpu, greedy(8)), answer(model, greedy(8)));
      assertEquals(listed.getName(), model.getGpu().getName());
      assertEquals(listed.getFeatures(), model.getGpu().getFeatures());
      assertTrue(!listed.isSoftware() || listed.sharesMemory());
      assertEquals(1, model.getMinGpuTokens());
      float first = embedder.embed(Arrays.asList("a bad cab")).get(0)[0];
      assertEquals(recorded("embedder.txt")[0], first, 0.01);
      assertEquals("vulkan:0", embedder.getDevice());
    }
  }
}
