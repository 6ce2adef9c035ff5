package siskin.llm;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static siskin.llm.Support.MODEL;
import static siskin.llm.Support.answer;
import static siskin.llm.Support.assertFails;
import static siskin.llm.Support.endless;
import static siskin.llm.Support.greedy;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.NoSuchElementException;
import org.junit.After;
import org.junit.Test;
import siskin.llm.SiskinException.Kind;

/** Prompts, options and what comes back. */
public class AnswerTest {
  private final Model model = Model.open(MODEL, new LoadOptions().contextSize(128));
  private final Session session = model.newSession();
  private final String usual = answer(model, greedy(8));

  @After
  public void close() {
    model.close();
  }

  @Test
  public void piecesAddUpToTheText() {
    Answer answer = session.generate("Once", greedy(8));
    StringBuilder text = new StringBuilder();
    answer.forEach(text::append);
    assertTrue(usual, usual.matches("[a-z]{8}"));
    assertEquals(usual, text.toString());
    assertEquals(usual, answer.getText());
    assertEquals(Finish.TOKEN_LIMIT, answer.getFinish());
    assertEquals(5, answer.getPromptTokens());
    assertEquals(8, answer.getGeneratedTokens());
    assertFalse(answer.iterator().hasNext());
    assertThrows(NoSuchElementException.class, answer.iterator()::next);
  }

  @Test
  public void answersEndAtStopStringsAndFullContexts() {
    Answer stopped = session.generate("Once", greedy(8).stop("?").stop(usual.substring(3, 5)));
    assertEquals(usual.substring(0, usual.indexOf(usual.substring(3, 5))), stopped.getText());
    assertEquals(Finish.STOP_STRING, stopped.getFinish());
    assertEquals(Finish.CONTEXT_FULL, session.generate("Once", endless()).getFinish());
  }

  private static GenerateOptions hot(long seed) {
    return greedy(8).temperature(50).topK(20).seed(seed);
  }

  @Test
  public void samplingOptionsTakeEffect() {
    assertEquals(answer(model, hot(-1)), answer(model, hot(-1)));
    assertNotEquals(answer(model, hot(1)), answer(model, hot(1 + (1L << 40))));
    assertEquals(usual, answer(model, hot(1).topK(1)));
    assertEquals(usual, answer(model, hot(1).topP(0)));
    assertEquals(usual, answer(model, hot(1).minP(1)));
    assertNotEquals(usual, answer(model, greedy(8).repeatPenalty(0.001f)));
    assertNotEquals(usual, answer(model, greedy(8).presencePenalty(-100)));
    assertNotEquals(usual, answer(model, greedy(8).frequencyPenalty(-100)));
    assertEquals(usual, answer(model, greedy(8).presencePenalty(-100).repeatLastN(0)));
    assertFails(Kind.INVALID_INPUT, "top-p", () -> session.generate("Once", hot(1).topP(2)));
  }

  @Test
  public void emojiCrossWhole() {
    assertEquals("BOS and the bytes of UTF-8", 1 + 4 + 1, model.countTokens("🐦\0"));
    assertEquals("half a pair spoils only itself", 1 + 4 + 1, model.countTokens("🐦🐦".substring(1)));

    // The model has to spell each character in several tokens.
    Answer answer = session.generate("Once", endless().jsonSchema("{\"const\": \"🐦é😀\"}"));
    List<String> pieces = new ArrayList<>();
    answer.forEach(piece -> pieces.add(piece.getText()));
    pieces.forEach(text -> assertEquals(text, Native.text(Native.bytes(text))));
    assertEquals("\"🐦é😀\"", String.join("", pieces));
    assertEquals(Finish.END_TOKEN, answer.getFinish());
  }

  @Test
  public void chatReadsEachTurnOnce() {
    Chat chat = new Chat().system("Be brief.").user("Hi");
    Answer first = session.generate(chat, greedy(4));
    assertEquals(model.countTokens(chat), first.getPromptTokens());
    chat.assistant(first.getText()).user("More");
    assertTrue(session.generate(chat, greedy(4)).getCachedTokens() >= first.getPromptTokens());
    assertEquals(0, chat.pop().pop().pop().pop().pop().getSize());
  }

  @Test
  public void longChatIsCutToFit() {
    Chat chat = new Chat().system("🐦");
    for (int turn = 0; turn < 100; turn++) {
      chat.user("Hi").assistant("Hello");
    }
    Answer refused = session.generate(chat.user("Bye"));
    assertFails(Kind.PROMPT_TOO_LONG, "128", refused::getText);
    assertFails(Kind.PROMPT_TOO_LONG, "128", refused::getFinish);

    assertEquals(200, model.fit(chat, 100));
    Chat expected = new Chat().system("🐦").user("Bye");
    assertTrue(Arrays.deepEquals(expected.snapshot().rolesAndTexts, chat.snapshot().rolesAndTexts));
    assertEquals(4, session.generate(chat, greedy(4)).getGeneratedTokens());
  }

  @Test
  public void thinkingIsSplitFromTheText() {
    String template = "Hi{% if add_generation_prompt and enable_thinking %}<think>{% endif %}";
    try (Model thinker = Model.open(MODEL, new LoadOptions().chatTemplate(template))) {
      for (boolean thinks : new boolean[] {false, true}) {
        Chat chat = new Chat().user("Hi").reasoning(thinks);
        Answer answer = thinker.newSession().generate(chat, greedy(4).splitReasoning(true));
        assertEquals(thinks ? 4 : 0, answer.getReasoning().length());
        assertEquals(thinks ? 0 : 4, answer.getText().length());
      }
    }
  }

  @Test
  public void faultySchemaIsRefused() {
    GenerateOptions options = endless().jsonSchema("{");
    assertFails(Kind.INVALID_INPUT, "JSON", () -> session.generate("Once", options));
    assertEquals(usual, session.generate("Once", greedy(8)).getText());
  }

  @Test
  public void panicBecomesAnException() {
    // No Chat can hold a role without a text.
    Chat.Snapshot broken = new Chat.Snapshot(new byte[][] {Native.bytes("user")}, null);
    long handle = Native.open(Native.bytes(MODEL.getPath()), new LoadOptions());
    assertFails(Kind.INTERNAL, "out of bounds", () -> Native.countTokens(handle, broken));
    Native.freeModel(handle);
  }
}
