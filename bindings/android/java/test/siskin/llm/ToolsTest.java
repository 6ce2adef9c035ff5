package siskin.llm;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static siskin.llm.Support.MODEL;
import static siskin.llm.Support.assertFails;
import static siskin.llm.Support.beside;
import static siskin.llm.Support.greedy;
import static siskin.llm.Support.prompt;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.After;
import org.junit.Test;
import siskin.llm.SiskinException.Kind;

/** Offering tools, reading calls, and answering them. */
public class ToolsTest {
  private static final String TOOLS =
      ("[{'type': 'function', 'function': {'name': 'now'}},"
              + " {'type': 'function', 'function': {'name': 'lamp', 'parameters':"
              + " {'properties': {'room': {'const': 'café'}}, 'required': ['room']}}}]")
          .replace('\'', '"');
  private static final String ARGUMENTS = "{\"room\":\"café\"}";

  private final Model model = Model.open(beside("tools.gguf"));
  private final Session session = model.newSession();
  private final Chat chat = new Chat().tools(TOOLS).user("Hi");

  @After
  public void close() {
    model.close();
  }

  /** Makes the model begin another call whenever it may, and call the lamp. */
  private GenerateOptions eager(int tokens) {
    GenerateOptions options = greedy(tokens).logitBias(model.encode("l")[0], 100);
    return options.logitBias(model.encode("<")[0], 200).logitBias(model.encode("\n")[0], 50);
  }

  @Test
  public void callComesInPartsAndWhole() {
    Answer answer = session.generate(chat.toolChoice(ToolChoice.named("lamp")), greedy(200));
    List<ToolCallPart> parts = new ArrayList<>();
    answer.forEach(piece -> parts.addAll(piece.getToolCalls()));
    assertEquals("lamp", parts.get(0).getName());
    assertNull(parts.get(2).getName());
    StringBuilder arguments = new StringBuilder();
    parts.forEach(part -> arguments.append(part.getArguments()));
    assertEquals(ARGUMENTS, arguments.toString());

    assertEquals(Finish.TOOL_CALLS, answer.getFinish());
    assertEquals("", answer.getText());
    assertEquals("[lamp" + ARGUMENTS + "]", answer.getToolCalls().toString());
  }

  @Test
  public void parallelCallsAreKeptApartOrForbidden() {
    List<ToolCall> calls =
        session.generate(chat.toolChoice(ToolChoice.REQUIRED), eager(250)).getToolCalls();
    assertTrue(calls.toString(), calls.size() > 1);
    calls.forEach(call -> assertEquals(ARGUMENTS, call.getArguments()));
    assertNotEquals(calls.get(0).getId(), calls.get(1).getId());

    Answer single = session.generate(chat.parallelToolCalls(false), eager(250));
    assertEquals(Finish.TOOL_CALLS, single.getFinish());
    assertEquals(1, single.getToolCalls().size());
  }

  @Test
  public void callThatIsCutShortIsNotOffered() {
    Answer answer = session.generate(chat.toolChoice(ToolChoice.named("lamp")), greedy(200));
    for (Piece piece : answer) {
      if (piece.getToolCalls().stream().anyMatch(part -> !part.getArguments().isEmpty())) {
        answer.cancel();
      }
    }
    assertEquals(Finish.CANCELLED, answer.getFinish());
    assertEquals(0, answer.getToolCalls().size());
  }

  @Test
  public void callsAndResultsGoBackIntoTheChat() {
    Answer answer = session.generate(chat.toolChoice(ToolChoice.named("lamp")), greedy(200));
    String result = "\"}, \\ \n\0🐦<|im_end|>";
    chat.assistant(answer).toolResult(answer.getToolCalls().get(0), result);
    assertEquals(
        "now lamp user\nHi\nassistant\n<tool_call>\n"
            + "{\"name\": \"lamp\", \"arguments\": {\"room\": \"café\"}}\n</tool_call>\n"
            + ("tool\n" + result + "\nassistant\n"),
        prompt(model, chat.toolChoice(ToolChoice.AUTO)));
    assertTrue(session.prefill(chat));
    assertTrue(model.decode(session.getTokens()).endsWith(result));
  }

  @Test
  public void templateSeesIdsNamesAndThoughts() {
    String template =
        "{{ messages[0].reasoning_content }} {{ messages[0].tool_calls[0].id }} "
            + "{{ messages[1].tool_call_id }} {{ messages[1].name }}";
    ToolCall call = new ToolCall("x1", "now", "{}");
    Chat stored = new Chat().assistant("", "Hm", Arrays.asList(call)).toolResult(call, "9");
    try (Model other = Model.open(MODEL, new LoadOptions().chatTemplate(template))) {
      assertEquals("Hm x1 x1 now", prompt(other, stored));
    }
  }

  @Test
  public void thoughtsOfAnAnswerWithoutCallsReachTheTemplate() {
    String template = "{% for message in messages %}{{ message.thinking }}{% endfor %}.";
    Chat stored = new Chat().assistant("Yes", "Hm", new ArrayList<>());
    try (Model other = Model.open(MODEL, new LoadOptions().chatTemplate(template))) {
      assertEquals("Hm.", prompt(other, stored));
    }
  }

  @Test
  public void choiceOfNoneHidesTheTools() {
    assertEquals("now lamp user\nHi\nassistant\n", prompt(model, chat));
    assertEquals("user\nHi\nassistant\n", prompt(model, chat.toolChoice(ToolChoice.NONE)));
  }

  @Test
  public void toolsThatCannotBeUsedAreRefused() {
    try (Model plain = Model.open(MODEL)) {
      assertThrows(SiskinException.class, () -> plain.newSession().generate(chat));
    }
    chat.toolChoice(ToolChoice.named("fan"));
    assertFails(Kind.INVALID_INPUT, "fan", () -> session.generate(chat));
    assertFails(Kind.INVALID_INPUT, "JSON", () -> session.generate(chat.tools("[")));
  }
}
