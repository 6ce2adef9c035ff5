package siskin.llm;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertThrows;
import static siskin.llm.Support.MODEL;
import static siskin.llm.Support.answer;
import static siskin.llm.Support.assertFails;
import static siskin.llm.Support.beside;
import static siskin.llm.Support.greedy;

import java.io.File;
import org.junit.After;
import org.junit.Test;
import siskin.llm.SiskinException.Kind;

/** LoRA adapters and their scales. */
public class AdapterTest {
  private static final File ADAPTER = beside("adapter.gguf");

  private final Model model = Model.open(MODEL, new LoadOptions().adapter(ADAPTER, 0.5f));
  private final Session session = model.newSession();

  @After
  public void close() {
    model.close();
  }

  /** Returns a number that any change of the weights moves. */
  private static double mark(Session session, GenerateOptions options) {
    return session.generate("Once", options.logprobs(0)).getLogprobs().get(0).getValue();
  }

  private static double mark(LoadOptions options) {
    try (Model model = Model.open(MODEL, options)) {
      return mark(model.newSession(), greedy(1));
    }
  }

  @Test
  public void scalesComeFromTheAnswerTheSessionOrTheModel() {
    final double plain = mark(new LoadOptions());
    double whole = mark(new LoadOptions().adapter(ADAPTER, 1));
    double half = mark(session, greedy(1));
    assertNotEquals(plain, whole, 0.01);
    assertNotEquals(half, whole, 0.01);
    assertEquals(whole, mark(new LoadOptions().adapter(ADAPTER, .25f).adapter(ADAPTER, .75f)), .01);
    assertEquals(whole, mark(session, greedy(1).adapterScales(1)), 1e-3);
    assertEquals(half, mark(session, greedy(1)), 1e-3);

    session.setAdapterScales(new float[0]);
    assertEquals(plain, mark(session, greedy(1)), 1e-3);
    assertArrayEquals(new float[] {0}, session.fork().getAdapterScales(), 0);
    assertArrayEquals(new float[] {0.5f}, model.getAdapterScales(), 0);
  }

  @Test
  public void wrongAdaptersAndScalesAreRefused() {
    assertFails(Kind.INVALID_INPUT, "adapter", () -> session.setAdapterScales(new float[2]));
    assertArrayEquals(new float[] {0.5f}, session.getAdapterScales(), 0);
    assertFails(Kind.INVALID_INPUT, "", () -> answer(model, greedy(1).adapterScales(Float.NaN)));
    assertFails(Kind.IO, "absent", () -> mark(new LoadOptions().adapter(beside("absent"), 1)));
    LoadOptions options = new LoadOptions().adapter(ADAPTER, 1);
    assertThrows(SiskinException.class, () -> Model.open(beside("draft_head.gguf"), options));
  }
}
