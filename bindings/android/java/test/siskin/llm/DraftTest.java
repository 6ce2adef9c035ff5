package siskin.llm;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static siskin.llm.Support.MODEL;
import static siskin.llm.Support.answer;
import static siskin.llm.Support.assertFails;
import static siskin.llm.Support.beside;
import static siskin.llm.Support.greedy;

import java.util.Arrays;
import org.junit.After;
import org.junit.Test;
import siskin.llm.SiskinException.Kind;

/** Speculative decoding. */
public class DraftTest {
  private final Model model = Model.open(MODEL, new LoadOptions().threads(3));

  @After
  public void close() {
    model.close();
  }

  /** Returns an answer with a draft, which must have the same text as one without. */
  private static Answer drafted(Model model, Draft draft, int tokens) {
    Answer plain = model.newSession().generate("Once", greedy(tokens));
    Answer answer = model.newSession().generate("Once", greedy(tokens).draft(draft));
    assertEquals(plain.getText(), answer.getText());
    assertEquals(0, plain.getDraftedTokens());
    return answer;
  }

  @Test
  public void ngramsGuessWhatRepeats() {
    Answer answer = drafted(model, Draft.ngrams().minChance(0.05f), 200);
    assertTrue(answer.getAcceptedTokens() > 0);
    assertTrue(answer.getDraftedTokens() > answer.getAcceptedTokens());
    assertEquals(0, drafted(model, Draft.ngrams().minChance(1), 200).getDraftedTokens());
    Draft none = Draft.ngrams().minChance(0.05f).maxTokens(0);
    assertEquals(0, drafted(model, none, 200).getDraftedTokens());
    assertThrows(IllegalArgumentException.class, () -> none.minChance(Float.NaN));
  }

  @Test
  public void draftHeadGuessesWhereNothingRepeats() {
    int[] guessed = new int[2];
    for (int loads = 0; loads < 2; loads++) {
      LoadOptions options = new LoadOptions().draftHead(loads == 1);
      try (Model model = Model.open(beside("draft_head.gguf"), options)) {
        guessed[loads] = drafted(model, Draft.ngrams().minChance(0.05f), 4).getDraftedTokens();
      }
    }
    assertTrue(Arrays.toString(guessed), guessed[0] == 0 && guessed[1] > 0);
  }

  @Test
  public void draftModelGuessesAndMayBeClosed() {
    LoadOptions options = new LoadOptions().shareThreads(model);
    Model small = Model.open(beside("draft.gguf"), options);
    assertEquals(3, small.getThreads());
    Draft draft = Draft.model(small).minChance(0.05f);
    assertEquals(0, drafted(model, Draft.ngrams().minChance(0.05f), 4).getDraftedTokens());
    assertTrue(drafted(model, draft, 4).getDraftedTokens() > 0);

    Answer begun = model.newSession().generate("Once", greedy(8).draft(draft));
    small.close();
    assertEquals(answer(model, greedy(8)), begun.getText());
    assertThrows(IllegalStateException.class, () -> answer(model, greedy(8).draft(draft)));
    model.close();
    assertThrows(IllegalStateException.class, () -> Model.open(MODEL, options));
  }

  @Test
  public void draftModelNeedsTheSameVocabulary() {
    try (Model other = Model.open(beside("vision.gguf"))) {
      GenerateOptions options = greedy(8).draft(Draft.model(other));
      assertFails(Kind.INVALID_INPUT, "vocabulary", () -> answer(model, options));
    }
  }
}
