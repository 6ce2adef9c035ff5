// Conversations, templates and tools.

#define _POSIX_C_SOURCE 200809L

#include "models.h"

static const char *path;
static siskin_model *model;

static Answer reply(siskin_session *session, const siskin_chat *chat) {
    siskin_prompt *prompt;
    siskin_generate_options *options = greedy(4);
    OK(siskin_prompt_chat(model, chat, &prompt));
    OK(siskin_session_start(session, prompt, options));
    Answer answer = read_answer(session);
    size_t count;
    OK(siskin_model_count_tokens(model, prompt, &count));
    CHECK(count == answer.prompt_tokens);
    siskin_generate_options_free(options);
    siskin_prompt_free(prompt);
    return answer;
}

static void a_chat_reads_each_turn_once(void) {
    siskin_chat *chat;
    siskin_session *session;
    OK(siskin_chat_new(&chat));
    OK(siskin_session_new(model, &session));
    OK(siskin_chat_push(chat, "system", TEXT("Be brief.")));
    OK(siskin_chat_push(chat, "user", TEXT("Hi")));
    Answer first = reply(session, chat);
    OK(siskin_chat_push(chat, "assistant", TEXT(first.text)));
    OK(siskin_chat_push(chat, "user", TEXT("More")));
    CHECK(reply(session, chat).cached_tokens >= first.prompt_tokens);

    FAILS(siskin_chat_push(chat, "User", TEXT("Hi")), INVALID_INPUT, "\"User\"");
    OK(siskin_chat_fit(chat, model, 8));
    CHECK(siskin_chat_length(chat) == 4);
    OK(siskin_chat_fit(chat, model, siskin_model_context_size(model)));
    CHECK(siskin_chat_length(chat) == 2);
    OK(siskin_chat_pop(chat));
    CHECK(siskin_chat_length(chat) == 1);
    siskin_session_free(session);
    siskin_chat_free(chat);
}

static void thinking_is_split_from_the_text(void) {
    siskin_model_options *settings = model_options();
    OK(siskin_model_options_set_chat_template(
        settings, TEXT("{{ messages[0].content }}{% if add_generation_prompt and enable_thinking %}"
                       "<think>{% endif %}")));
    siskin_model *thinker = open_model(path, settings);
    siskin_chat *chat;
    OK(siskin_chat_new(&chat));
    OK(siskin_chat_push(chat, "user", TEXT("Hi")));
    for (size_t thinks = 0; thinks < 2; thinks++) {
        siskin_prompt *prompt;
        siskin_generate_options *options = greedy(4);
        OK(siskin_chat_set_reasoning(chat, thinks));
        OK(siskin_prompt_chat(thinker, chat, &prompt));
        OK(siskin_generate_options_set_split_reasoning(options, true));
        Answer answer = generate(thinker, prompt, options);
        CHECK(strlen(answer.reasoning) == 4 * thinks && strlen(answer.text) == 4 - 4 * thinks);
        CHECK(answer.reasoning_tokens == 4 * thinks);
    }
    siskin_chat_free(chat);
    siskin_model_free(thinker);
}

static void settings_reach_the_template(void) {
    siskin_model_options *settings = model_options();
    OK(siskin_model_options_set_chat_template(
        settings, TEXT("{{ messages[0].content }} {{ reasoning_effort }} {{ bird }}")));
    siskin_model *custom = open_model(path, settings);
    siskin_chat *chat = chat_of("Hi");
    OK(siskin_chat_set_reasoning_effort(chat, "low"));
    FAILS(siskin_chat_set_variables(chat, TEXT("[]")), INVALID_INPUT, "");
    OK(siskin_chat_set_variables(chat, TEXT("{\"bird\": \"tern\"}")));
    CHECK(prompt_holds(custom, chat_prompt(custom, chat), "Hi low tern"));
    siskin_chat_free(chat);
    siskin_model_free(custom);
}

static void messages_come_from_json_and_can_be_continued(void) {
    siskin_chat *chat;
    FAILS(siskin_chat_from_json(TEXT("[3]"), &chat), INVALID_INPUT, "");
    OK(siskin_chat_from_json(TEXT("[{\"role\": \"user\", \"content\": \"Hi\"}]"), &chat));
    FAILS(siskin_chat_push_json(chat, TEXT("{")), INVALID_INPUT, "");
    OK(siskin_chat_push_json(chat, TEXT("{\"role\": \"assistant\", \"content\": \"Well\"}")));
    CHECK(siskin_chat_length(chat) == 2);
    CHECK(prompt_holds(model, chat_prompt(model, chat), "Hi\nassistant\nWell\n"));
    OK(siskin_chat_set_continue_final_message(chat, true));
    CHECK(prompt_holds(model, chat_prompt(model, chat), "Hi\nassistant\nWell"));
    CHECK(!prompt_holds(model, chat_prompt(model, chat), "Well\n"));
    siskin_chat_free(chat);
}

static void a_prompt_is_read_ahead_of_the_question(void) {
    siskin_chat *chat;
    siskin_session *session = new_session(model);
    OK(siskin_chat_new(&chat));
    OK(siskin_chat_push(chat, "system", TEXT("Answer in very few words.")));
    siskin_prompt *prefix;
    OK(siskin_prompt_chat_prefix(model, chat, &prefix));
    Answer ahead = answer_in(session, prefix, greedy(0));
    CHECK(ahead.prompt_tokens > 25 && !ahead.generated_tokens && !*ahead.text);

    OK(siskin_chat_push(chat, "user", TEXT("Why?")));
    Answer answer = reply(session, chat);
    CHECK(answer.cached_tokens == ahead.prompt_tokens);
    CHECK(!strcmp(answer.text, generate(model, chat_prompt(model, chat), greedy(4)).text));
    OK(siskin_chat_set_add_generation_prompt(chat, false));
    CHECK(reply(session, chat).prompt_tokens < answer.prompt_tokens);
    siskin_session_free(session);
    siskin_chat_free(chat);
}

static const char TOOLS[] =
    "[{\"type\": \"function\", \"function\": {\"name\": \"lamp\", \"parameters\": {\"properties\": "
    "{\"on\": {\"const\": true}}, \"required\": [\"on\"], \"additionalProperties\": false}}}]";

typedef struct {
    char names[4][16], arguments[4][32];
    size_t count;
    int32_t finish;
} Calls;

// Joins the parts of an answer's calls. The model is kept from ending while it may go on.
static Calls read_calls(const siskin_chat *chat, size_t tokens) {
    Calls calls = {0};
    const siskin_piece *piece;
    uint32_t end, flags = SISKIN_TOKENIZE_NO_BOS | SISKIN_TOKENIZE_PARSE_SPECIAL;
    size_t count;
    siskin_session *session = new_session(model);
    siskin_generate_options *options = greedy(tokens);
    OK(siskin_model_tokenize(model, TEXT("<|im_end|>"), flags, &end, 1, &count));
    OK(siskin_generate_options_set_logit_bias(options, end, -100));
    start(session, chat_prompt(model, chat), options);
    while (!calls.finish && calls.count < 2) {
        OK(siskin_session_next(session, &piece));
        CHECK(!siskin_piece_length(piece));
        for (size_t part = 0; part < siskin_piece_tool_call_count(piece); part++) {
            size_t index = siskin_piece_tool_call_index(piece, part);
            size_t length = siskin_piece_tool_call_arguments_length(piece, part);
            CHECK(index < 4 && strlen(calls.arguments[index]) + length < 32);
            strcat(calls.names[index], siskin_piece_tool_call_name(piece, part));
            strcat(calls.arguments[index], siskin_piece_tool_call_arguments(piece, part));
            calls.count = index + 1;
        }
        calls.finish = siskin_piece_finish(piece);
    }
    siskin_session_free(session);
    return calls;
}

static void a_tool_is_called_and_its_result_goes_back(void) {
    siskin_chat *chat = chat_of("Light!");
    OK(siskin_chat_set_tools(chat, TEXT(TOOLS)));
    OK(siskin_chat_set_tool_choice(chat, SISKIN_TOOL_CHOICE_NAMED, "lamp"));
    Calls calls = read_calls(chat, 200);
    CHECK(calls.count == 1 && calls.finish == SISKIN_FINISH_TOOL_CALLS);
    CHECK(!strcmp(calls.names[0], "lamp") && !strcmp(calls.arguments[0], "{\"on\":true}"));

    siskin_tool_call call = {"first", calls.names[0], calls.arguments[0]};
    OK(siskin_chat_push_tool_calls(chat, TEXT("At once."), &call, 1));
    OK(siskin_chat_push_tool_result(chat, "first", TEXT("It is \"on\".")));
    CHECK(prompt_holds(model, chat_prompt(model, chat),
                       "At once.<tool_call>\n{\"name\": \"lamp\", \"arguments\": {\"on\": true}}\n"
                       "</tool_call>\ntool\nIt is \"on\"."));
    siskin_chat_free(chat);
}

static void the_tool_choice_and_parallel_calls_are_obeyed(void) {
    siskin_chat *chat = chat_of("Light!");
    OK(siskin_chat_set_tools(chat, TEXT(TOOLS)));
    CHECK(prompt_holds(model, chat_prompt(model, chat), "lamp"));
    OK(siskin_chat_set_tool_choice(chat, SISKIN_TOOL_CHOICE_NONE, NULL));
    CHECK(!prompt_holds(model, chat_prompt(model, chat), "lamp"));

    OK(siskin_chat_set_tool_choice(chat, SISKIN_TOOL_CHOICE_REQUIRED, NULL));
    Calls calls = read_calls(chat, 200);
    CHECK(calls.count == 2 && !strcmp(calls.names[1], "lamp"));
    OK(siskin_chat_set_parallel_tool_calls(chat, false));
    calls = read_calls(chat, 200);
    CHECK(calls.count == 1 && calls.finish == SISKIN_FINISH_TOOL_CALLS);
    siskin_chat_free(chat);
}

static void bad_tools_are_errors(void) {
    siskin_chat *chat = chat_of("Light!");
    siskin_prompt *prompt;
    siskin_tool_call nameless = {"first", NULL, "{}"};
    FAILS(siskin_chat_set_tools(chat, TEXT("{}")), INVALID_INPUT, "");
    FAILS(siskin_chat_set_tool_choice(chat, 9, NULL), INVALID_INPUT, "9 is not");
    FAILS(siskin_chat_set_tool_choice(chat, SISKIN_TOOL_CHOICE_AUTO, "lamp"), INVALID_INPUT,
          "NAMED");
    FAILS(siskin_chat_set_tool_choice(chat, SISKIN_TOOL_CHOICE_NAMED, NULL), INVALID_INPUT, "NULL");
    FAILS(siskin_chat_push_tool_calls(chat, NULL, 0, &nameless, 1), INVALID_INPUT, "name is NULL");
    CHECK(siskin_chat_length(chat) == 1 && !*siskin_piece_tool_call_name(NULL, 0));
    OK(siskin_chat_set_tools(chat, TEXT(TOOLS)));
    OK(siskin_chat_set_tool_choice(chat, SISKIN_TOOL_CHOICE_NAMED, "torch"));
    FAILS(siskin_prompt_chat(model, chat, &prompt), INVALID_INPUT, "torch");
    siskin_chat_free(chat);
}

int main(int count, char **arguments) {
    void (*const tests[])(void) = {
        a_chat_reads_each_turn_once,
        thinking_is_split_from_the_text,
        settings_reach_the_template,
        messages_come_from_json_and_can_be_continued,
        a_prompt_is_read_ahead_of_the_question,
        a_tool_is_called_and_its_result_goes_back,
        the_tool_choice_and_parallel_calls_are_obeyed,
        bad_tools_are_errors,
    };
    path = begin(count, arguments);
    model = open_model(beside(path, "tools.gguf"), NULL);
    run_tests(tests, COUNT(tests));
    siskin_model_free(model);
    return 0;
}
