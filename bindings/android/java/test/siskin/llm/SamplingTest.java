package siskin.llm;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;
import static siskin.llm.Support.MODEL;
import static siskin.llm.Support.answer;
import static siskin.llm.Support.assertFails;
import static siskin.llm.Support.greedy;

import java.util.List;
import java.util.function.Supplier;
import org.junit.After;
import org.junit.Test;
import siskin.llm.SiskinException.Kind;

/** The other samplers, grammars and logprobs. */
public class SamplingTest {
  private final Model model = Model.open(MODEL);
  private final Session session = model.newSession();
  private final String usual = answer(model, greedy(32));

  @After
  public void close() {
    model.close();
  }

  private static GenerateOptions hot() {
    return greedy(32).temperature(2).topK(0).topP(1).minP(0).seed(1);
  }

  private void assertDiffer(GenerateOptions one, GenerateOptions other) {
    assertNotEquals(answer(model, one), answer(model, other));
  }

  @Test
  public void filtersTakeEffect() {
    assertNotEquals(usual, answer(model, hot()));
    assertEquals(usual, answer(model, hot().topNsigma(1e-6f)));
    assertDiffer(hot(), hot().typicalP(0.1f));
    assertDiffer(hot().minP(1), hot().minP(1).minKeep(20));
    assertDiffer(greedy(32), greedy(32).xtcProbability(1).xtcThreshold(0.01f));
    assertEquals(usual, answer(model, greedy(32).xtcProbability(1).xtcThreshold(0.6f)));
    assertDiffer(hot(), hot().dynatempRange(2));
    assertDiffer(hot().dynatempRange(2), hot().dynatempRange(2).dynatempExponent(50));
  }

  @Test
  public void mirostatTakesEffect() {
    assertDiffer(hot().mirostat(1), hot().mirostat(2));
    assertEquals(usual, answer(model, hot().mirostat(2).mirostatTau(0)));
    assertDiffer(hot().mirostat(2).mirostatEta(0), hot().mirostat(2).mirostatEta(5));
    assertFails(Kind.INVALID_INPUT, "irostat", () -> answer(model, hot().mirostat(257)));
  }

  @Test
  public void dryBreaksRepeats() {
    int letter = model.encode("z")[0];
    Supplier<GenerateOptions> stuck = () -> greedy(8).logitBias(letter, 100).dryMultiplier(1000);
    assertEquals("zzzzzzzz", answer(model, stuck.get().dryMultiplier(0)));
    assertEquals(3, answer(model, stuck.get()).replaceAll("[^z].*", "").length());
    assertEquals("zzzzzzzz", answer(model, stuck.get().dryAllowedLength(8)));
    assertEquals("zzzzzzzz", answer(model, stuck.get().dryPenaltyLastN(0)));
    assertEquals("zzzzzzzz", answer(model, stuck.get().drySequenceBreakers("z")));
    assertDiffer(stuck.get().dryMultiplier(1), stuck.get().dryMultiplier(1).dryBase(100));
  }

  @Test
  public void samplersThatAreLeftOutAreOff() {
    assertEquals(usual, answer(model, hot().topK(1).samplers("top_k", "temperature")));
    assertEquals(answer(model, hot()), answer(model, hot().topK(1).samplers("temperature")));
    assertFails(Kind.UNSUPPORTED, "abacus", () -> answer(model, hot().samplers("abacus")));
  }

  @Test
  public void biasesEndsAndControlTokens() {
    int first = model.encode(usual)[0];
    assertDiffer(greedy(1), greedy(1).logitBias(first, Float.NEGATIVE_INFINITY));
    // The model's tokens 2 and 260 are its end of text and <|im_start|>.
    assertEquals("", answer(model, greedy(32).logitBias(2, 100)));
    assertEquals(usual, answer(model, greedy(32).logitBias(2, 100).ignoreEos(true)));
    assertEquals("", answer(model, greedy(1).logitBias(260, 100)));
    assertEquals("<|im_start|>", answer(model, greedy(1).logitBias(260, 100).controlTokens(true)));
    assertFails(Kind.INVALID_INPUT, "bias", () -> answer(model, hot().logitBias(1 << 20, 1)));
    assertFails(Kind.INVALID_INPUT, "", () -> model.decode(-1));
  }

  @Test
  public void answerTellsItsSeedStopAndTimes() {
    Answer random = session.generate("Once", greedy(32).temperature(2));
    GenerateOptions again = greedy(32).temperature(2).seed(random.getSeed());
    assertEquals(random.getText(), answer(model, again));
    assertTrue(random.getPromptNanos() > 0 && random.getGenerationNanos() > 0);
    assertNull(random.getStopString());
    String stop = usual.substring(3, 5);
    assertEquals(stop, session.generate("Once", greedy(8).stop("?").stop(stop)).getStopString());
  }

  @Test
  public void grammarHoldsTheAnswer() {
    String gbnf = "root ::= (\"yes\" | \"no\") \" 🐦 \" [0-9]{2}";
    Answer answer = session.generate("Once", greedy(32).grammar(gbnf));
    assertTrue(answer.getText(), answer.getText().matches("(yes|no) 🐦 [0-9]{2}"));
    assertEquals(Finish.END_TOKEN, answer.getFinish());
    assertFails(Kind.INVALID_INPUT, "bird", () -> answer(model, hot().grammar("root ::= bird")));
    GenerateOptions both = hot().grammar(gbnf).jsonSchema("{}");
    assertFails(Kind.INVALID_INPUT, "schema", () -> answer(model, both));
  }

  @Test
  public void logprobsOfAnAnswerAreThoseOfItsTextInPrompts() {
    List<Logprob> own = session.generate("Once", greedy(32).logprobs(1000)).getLogprobs();
    Answer scored = session.generate("Once" + usual, greedy(0).promptLogprobs(1));
    assertEquals(32, own.size());
    assertEquals(4 + 32, scored.getPromptLogprobs().size());
    for (int index = 0; index < 32; index++) {
      Logprob logprob = own.get(index);
      assertEquals(usual.substring(index, index + 1), logprob.getText());
      assertArrayEquals(Native.bytes(logprob.getText()), logprob.getBytes());
      assertEquals(scored.getPromptLogprobs().get(4 + index).getValue(), logprob.getValue(), 0.02);
      List<Logprob> all = logprob.getAlternatives();
      assertEquals(logprob.getToken(), all.get(0).getToken());
      assertEquals(1, all.stream().mapToDouble(it -> Math.exp(it.getValue())).sum(), 1e-4);
    }
    assertEquals(0, session.generate("Once", greedy(1)).getLogprobs().size());
  }
}
