package siskin.llm;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static siskin.llm.Support.MODEL;
import static siskin.llm.Support.assertFails;
import static siskin.llm.Support.greedy;
import static siskin.llm.Support.letters;

import org.junit.Test;
import siskin.llm.SiskinException.Kind;

/** The KV cache's types, budget and counts. */
public class CacheTest {
  private static long bytesHeld(LoadOptions options) {
    try (Model model = Model.open(MODEL, options)) {
      model.newSession().prefill(letters(500));
      return model.getCacheStats().getUsedBytes();
    }
  }

  @Test
  public void quantisedTypesTakeLessMemory() {
    long half = bytesHeld(new LoadOptions().cacheTypes(CacheType.F16, CacheType.F16));
    long mixed = bytesHeld(new LoadOptions().cacheTypes(CacheType.F16, CacheType.Q8_0));
    long eight = bytesHeld(new LoadOptions().cacheTypes(CacheType.Q8_0, CacheType.Q8_0));
    long four = bytesHeld(new LoadOptions().cacheTypes(CacheType.Q4_0, CacheType.Q4_0));
    assertEquals(half, bytesHeld(new LoadOptions()));
    assertTrue(half > mixed && mixed > eight && eight > four);
  }

  @Test
  public void budgetBoundsAllSessions() {
    long budget = bytesHeld(new LoadOptions());
    try (Model model = Model.open(MODEL, new LoadOptions().cacheMemory(budget))) {
      assertEquals(budget, model.getCacheStats().getBudgetBytes());
      assertTrue(model.getTokenLimit() <= 512 && model.getContextSize() > 512);
      Session first = model.newSession();
      Session second = model.newSession();
      assertFails(Kind.PROMPT_TOO_LONG, "", () -> first.prefill(letters(600)));
      first.prefill(letters(300));
      assertFails(Kind.OUT_OF_MEMORY, "", () -> second.prefill(letters(300)));
      first.close();
      assertTrue(second.prefill(letters(300)));
    }
    assertThrows(IllegalArgumentException.class, () -> new LoadOptions().cacheMemory(-1));
  }

  @Test
  public void prefixesAreSharedCountedAndReleased() {
    try (Model model = Model.open(MODEL, new LoadOptions().sharePrefixes(true))) {
      for (int cached : new int[] {0, 200, 200}) {
        try (Session session = model.newSession()) {
          assertEquals(cached, session.generate(letters(200), greedy(1)).getCachedTokens());
        }
      }
      CacheStats stats = model.getCacheStats();
      assertEquals(2, stats.getHits());
      assertEquals(1, stats.getMisses());
      assertEquals(0, stats.getEvictions());
      assertTrue(stats.getPrefixes() > 0 && stats.getUsedBytes() > 0);

      assertTrue(model.releaseMemory() >= stats.getUsedBytes());
      assertEquals(0, model.getCacheStats().getPrefixes());
      assertEquals(0, model.getCacheStats().getUsedBytes());
    }
  }
}
