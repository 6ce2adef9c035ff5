//! From a conversation to a prompt.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::{Map, Value};
use siskin_ggml::Gguf;

use super::channels::Channels;
use super::conversation::Ending;
use super::escape::ControlEscaper;
use super::jinja::{self, Clock, Jinja};
use super::prompt::Markup;
use super::thoughts::Markers;
use super::{Chat, Prompt, continuation};
use crate::tools::{Format, Toolbox};
use crate::{Error, ErrorKind, Result, Tokenizer};

/// A Jinja template that lays a conversation out as a model was trained to read it.
#[derive(Debug, Clone)]
pub struct ChatTemplate {
    usual: Arc<Jinja>,
    /// Some models have a second template for conversations with tools.
    with_tools: Option<Arc<Jinja>>,
}

impl ChatTemplate {
    /// Compiles a template's source, which may also be one of llama.cpp's names, such as `chatml`.
    pub fn new(source: &str) -> Result<Self> {
        if source.trim().is_empty() {
            return Err(Error::new(ErrorKind::Template, "the chat template is empty"));
        }
        let usual = Jinja::new(source);
        usual.check()?;
        Ok(Self { usual: Arc::new(usual), with_tools: None })
    }

    /// The template of a file, if it has one. It is compiled when it is first used, so that a model
    /// with a faulty template can still continue text.
    pub fn from_gguf(file: &Gguf) -> Result<Option<Self>> {
        let read = |key| -> Result<_> {
            let source =
                file.get_opt::<Cow<'_, str>>(key)?.filter(|source| !source.trim().is_empty());
            Ok(source.map(|source| Arc::new(Jinja::new(&source))))
        };
        let with_tools = read("tokenizer.chat_template.tool_use")?;
        Ok(read("tokenizer.chat_template")?.map(|usual| Self { usual, with_tools }))
    }

    /// The template's Jinja, or that which its name stands for.
    pub fn source(&self) -> &str {
        self.usual.source()
    }

    /// The text of a conversation and its generation prompt, byte for byte as transformers gives it.
    /// To generate, use [`prompt`](Self::prompt), which keeps a user's text from making control
    /// tokens.
    pub fn render(&self, chat: &Chat, tokenizer: &Tokenizer) -> Result<String> {
        let rendering = Rendering::new(self, chat, tokenizer)?;
        let mut text = rendering.text(&rendering.data)?;
        rendering.close_unwanted_thought(&mut text);
        Ok(text)
    }

    /// The prompt that asks for the model's next turn. Only the template makes control tokens:
    /// their spellings in messages, tools and variables stay text. If the template refuses a system
    /// message, that message is folded into the next.
    ///
    /// Messages may be as OpenAI's clients send them, with content in parts and arguments as text.
    /// It is an error to offer tools if the template's way of calling them is unknown.
    pub fn prompt(&self, chat: &Chat, tokenizer: &Tokenizer) -> Result<Prompt> {
        let source = self.jinja_for(chat).source();
        let (format, pictures) = (Format::of(source), chat.pictures()?);
        let chat = &chat.adapted(source, format);
        let toolbox = Toolbox::new(format, &chat.tools, &chat.tool_choice, !chat.single_call)?;

        let markup = |chat: &Chat| Rendering::new(self, chat, tokenizer)?.markup();
        let folded = || markup(&chat.with_system_folded()?).ok();
        let mut markup = markup(chat).or_else(|refusal| folded().ok_or(refusal))?;
        markup.find_turns(&chat.messages);
        Ok(Prompt::markup(Markup { toolbox: toolbox.map(Arc::new), pictures, ..markup }))
    }

    fn jinja_for(&self, chat: &Chat) -> &Jinja {
        self.with_tools.as_ref().filter(|_| chat.offers_tools()).unwrap_or(&self.usual)
    }
}

/// One conversation in one template. It may be rendered several times, all with the same clock.
struct Rendering<'a> {
    jinja: &'a Jinja,
    tokenizer: &'a Tokenizer,
    /// The variables that come from the caller, as a JSON object.
    data: Value,
    reasoning: Option<bool>,
    ending: Ending,
    clock: Clock,
}

impl<'a> Rendering<'a> {
    fn new(template: &'a ChatTemplate, chat: &Chat, tokenizer: &'a Tokenizer) -> Result<Self> {
        if chat.messages.is_empty() {
            return Err(Error::invalid_input("the conversation has no messages"));
        }
        let jinja = template.jinja_for(chat);
        chat.messages.iter().try_for_each(|message| message.check_thoughts(jinja.source()))?;
        let mut data = Map::from_iter([
            ("messages".into(), chat.messages.iter().map(|m| m.fields.clone()).collect()),
            ("tools".into(), chat.offers_tools().then(|| chat.tools.clone()).into()),
            ("documents".into(), Value::Null),
        ]);
        data.extend(chat.variables.clone());
        data.extend(chat.reasoning.map(|wanted| ("enable_thinking".into(), wanted.into())));
        match chat.reasoning_effort.as_deref() {
            // Templates know only the levels of thinking.
            Some("none") => _ = data.shift_remove("reasoning_effort"),
            effort => data.extend(effort.map(|level| ("reasoning_effort".into(), level.into()))),
        }
        Ok(Self {
            jinja,
            tokenizer,
            data: data.into(),
            reasoning: chat.reasoning,
            ending: chat.ending()?,
            clock: Clock::default(),
        })
    }

    fn text(&self, data: &Value) -> Result<String> {
        match self.ending {
            Ending::GenerationPrompt => self.run(data, true),
            Ending::AfterFinalMessage => self.run(data, false),
            Ending::WithinFinalMessage => continuation::render(data, |data| self.run(data, false)),
        }
    }

    fn run(&self, data: &Value, add_generation_prompt: bool) -> Result<String> {
        let spell = |token: Option<u32>| self.tokenizer.spelling(token?);
        let variables = minijinja::context! {
            add_generation_prompt,
            bos_token => spell(self.tokenizer.bos()).unwrap_or_default(),
            eos_token => spell(self.tokenizer.eos()).unwrap_or_default(),
            strftime_now => self.clock.strftime_now(),
            ..jinja::from_json(data)
        };
        self.jinja.render(variables, data.to_string().len())
    }

    fn markup(&self) -> Result<Markup> {
        let data = self.with_calls_written(&self.data);
        let exact = self.text(&data)?;
        let escaper = ControlEscaper::new(self.tokenizer, self.jinja.source(), &exact)?;
        let marked = escaper.mark(&self.data);
        let mut markup = if marked == self.data {
            Markup { text: exact, ..Markup::default() }
        } else {
            escaper.resolve(exact, &self.text(&self.with_calls_written(&marked))?)
        };
        if self.ending != Ending::GenerationPrompt {
            return Ok(markup);
        }

        // This fails with a template that cannot leave out the generation prompt.
        markup.generation_start = self.run(&data, false).ok().map(|history| {
            let shared = markup.text.bytes().zip(history.bytes()).take_while(|(a, b)| a == b);
            markup.text.floor_char_boundary(shared.count())
        });
        self.close_unwanted_thought(&mut markup.text);
        let thought = Markers::left_to_model(self.jinja.source(), &markup.text);
        markup.possible_thought =
            thought.filter(|_| self.reasoning != Some(false)).map(|it| it.open);
        Ok(markup)
    }

    /// Some templates offer tools, but expect earlier calls as part of their messages' text.
    fn with_calls_written<'b>(&self, data: &'b Value) -> Cow<'b, Value> {
        let source = self.jinja.source();
        let format = if source.contains("tool_calls") { None } else { Format::of(source) };
        let Some(format) = format else { return Cow::Borrowed(data) };
        let mut data = data.clone();
        for message in data["messages"].as_array_mut().into_iter().flatten() {
            if let (Some(text), Some(calls)) =
                (message["content"].as_str(), message["tool_calls"].as_array())
            {
                message["content"] = format!("{text}{}", format.write(calls)).into();
            }
        }
        Cow::Owned(data)
    }

    /// Some templates open a thinking block even when reasoning is off, so it is closed here.
    fn close_unwanted_thought(&self, text: &mut String) {
        if self.ending == Ending::GenerationPrompt && self.reasoning == Some(false) {
            text.extend(Markers::left_open(text).map(|markers| markers.close));
            Channels::skip_thought(text);
        }
    }
}
