package siskin.llm;

import static org.junit.Assert.assertEquals;
import static siskin.llm.Support.MODEL;
import static siskin.llm.Support.assertFails;
import static siskin.llm.Support.beside;
import static siskin.llm.Support.greedy;
import static siskin.llm.Support.letters;
import static siskin.llm.Support.prompt;

import java.util.Arrays;
import org.junit.Test;
import siskin.llm.SiskinException.Kind;

/** What a template is told. */
public class ChatTest {
  private static String rendered(String template, Chat chat) {
    try (Model model = Model.open(MODEL, new LoadOptions().chatTemplate(template))) {
      return prompt(model, chat);
    }
  }

  @Test
  public void variablesAddUp() {
    Chat chat = new Chat().user("Hi").variables("{\"a\": 1, \"b\": 2}").variables("{\"b\": \"é\"}");
    assertEquals("1é", rendered("{{ a }}{{ b }}", chat));
    chat.variables("{\"messages\": 1}");
    assertFails(Kind.INVALID_INPUT, "messages", () -> rendered("{{ a }}", chat));
  }

  @Test
  public void latestReasoningSettingWins() {
    String template = "{{ reasoning_effort }} {{ 'on' if enable_thinking else 'off' }}";
    Chat chat = new Chat().user("Hi").reasoning(false);
    assertEquals("low on", rendered(template, chat.reasoningEffort("low")));
    assertEquals("low off", rendered(template, chat.reasoning(false)));
    assertEquals(" off", rendered(template, chat.reasoning(true).reasoningEffort("none")));
  }

  @Test
  public void thoughtsAreCountedAndGoBackIntoTheChat() {
    try (Model model = Model.open(MODEL, new LoadOptions().chatTemplate("Hi<think>"))) {
      Chat chat = new Chat().user("Hi");
      Answer answer = model.newSession().generate(chat, greedy(4).splitReasoning(true));
      assertEquals(4, answer.getReasoningTokens());
      String template = "{{ messages[1].reasoning_content }}";
      assertEquals(answer.getReasoning(), rendered(template, chat.assistant(answer)));
    }
  }

  @Test
  public void finalMessageIsContinued() {
    Chat chat = new Chat().user("Hi").assistant("Well").continueFinalMessage(true);
    try (Model model = Model.open(MODEL)) {
      assertEquals("user\nHi\nassistant\nWell", prompt(model, chat));
    }
  }

  @Test
  public void fitKeepsInstructionsAndWholeMessages() {
    ToolCall call = new ToolCall("1", "now", "{}");
    Chat chat = new Chat().user(letters(200)).assistant("", "", Arrays.asList(call));
    chat.toolResult(call, "8").message("{\"role\": \"developer\", \"content\": \"Be brief.\"}");
    chat.user("Hi").assistant("", "", Arrays.asList(call)).toolResult(call, "9");
    try (Model model = Model.open(beside("tools.gguf"), new LoadOptions().contextSize(200))) {
      assertEquals(3, model.fit(chat, 10));
      assertEquals(
          "system\nBe brief.\nuser\nHi\nassistant\n<tool_call>\n"
              + "{\"name\": \"now\", \"arguments\": {}}\n</tool_call>\ntool\n9\nassistant\n",
          prompt(model, chat));
      assertFails(Kind.INVALID_INPUT, "role", () -> model.fit(chat.message("{}"), 10));
      assertEquals(5, chat.getSize());
    }
  }
}
