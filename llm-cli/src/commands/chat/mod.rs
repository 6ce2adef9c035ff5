//! `chat`: a conversation in the terminal.

mod answer;
mod entry;
mod reader;
mod saving;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use siskin_llm::{Cancel, Chat, Message, Picture, Prompt};

use self::answer::Assistant;
use self::entry::Entry;
use self::reader::Reader;
use crate::engine::{expect_pictures, limiting_flag};
use crate::options::compatibility::{self, OneSequence};
use crate::options::{AnswerOptions, Hardware, OrNone, PromptCacheOptions, SystemPrompt};
use crate::{input, terminal};

#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Example:\n  llm-cli chat -m hf:HuggingFaceTB/SmolLM2-135M-Instruct --system-prompt \"Be brief.\""
)]
pub struct Args {
    #[command(flatten)]
    system_prompt: SystemPrompt,

    /// The first message, taken exactly
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,

    /// A picture to go with the first message. May be repeated
    #[arg(long, value_name = "FILE")]
    image: Vec<PathBuf>,

    /// The most tokens in one answer [default: no limit]
    #[arg(short = 'n', long, aliases = ["n-predict", "max-tokens"], value_name = "N")]
    predict: Option<OrNone<usize>>,

    /// Keep what you type in this file, for the arrow keys of later chats [default: keep nothing]
    #[arg(long, value_name = "FILE", env = "SISKIN_HISTORY")]
    history: Option<PathBuf>,

    #[command(flatten)]
    prompt_cache: PromptCacheOptions,

    /// Show neither the model's thoughts nor its speed
    #[arg(short, long)]
    quiet: bool,

    #[command(flatten)]
    answer: AnswerOptions,

    /// Also -cnv. This is always a conversation
    #[arg(long = "conversation", help_heading = compatibility::HEADING)]
    _conversation: bool,

    #[command(flatten)]
    sequences: OneSequence,
}

pub fn run(args: &Args, hardware: &Hardware) -> Result<()> {
    args.sequences.warn();
    let system_prompt = args.system_prompt.read()?;
    let mut reader = Reader::new(args.history.clone())?;
    let mut cache = args.prompt_cache.open()?;
    let (engine, origin) = args.answer.load(hardware, cache.is_used(), true)?;
    ensure!(
        engine.can_chat(),
        "{}: has no chat template; give one with --chat-template-file, or continue a text \
         with `run`",
        origin.path.display()
    );
    let mut opening = engine.chat_defaults.clone().unwrap_or_default();
    system_prompt.iter().for_each(|text| opening.push(Message::system(text)));

    // A faulty template, or instructions that leave no room, would fail every message.
    let mut trial = opening.clone();
    trial.push(Message::user("Hi"));
    engine.model.fit_chat(&mut trial, 1).context(origin.template_file)?;

    let cancel = Cancel::new();
    if reader.is_interactive() {
        let cancel = cancel.clone();
        ctrlc::set_handler(move || cancel.cancel())?;
        terminal::aside("/help lists the commands. Ctrl-C stops an answer, and Ctrl-D leaves.\n");
    }
    let assistant = Assistant {
        generation: cache.session(&engine.model).into(),
        options: engine.options().cancel(&cancel),
        sampling: engine.sampling,
        max_tokens: args.predict.and_then(|OrNone(tokens)| tokens),
        cancel,
        is_quiet: args.quiet,
    };
    let mut conversation = Conversation {
        assistant,
        chat: opening.clone(),
        opening,
        attached: String::new(),
        pictures: Vec::new(),
    };
    args.image.iter().try_for_each(|path| conversation.show(path))?;
    if let Some(first) = &args.prompt {
        conversation.act(Entry::Say(first))?;
    }
    let outcome = conversation.hold(&mut reader);
    cache.save(conversation.assistant.generation.session()).and(outcome)
}

struct Conversation {
    assistant: Assistant,
    /// What `/clear` goes back to.
    opening: Chat,
    /// It ends with the user's message if that has had no answer.
    chat: Chat,
    /// The files that go before the next message.
    attached: String,
    pictures: Vec<Picture>,
}

impl Conversation {
    fn hold(&mut self, reader: &mut Reader) -> Result<()> {
        let mut has_failed = false;
        while let Some(line) = reader.next()? {
            let outcome = match Entry::parse(&line) {
                Ok(Entry::Exit) => break,
                Ok(entry) => self.act(entry),
                Err(error) => Err(error),
            };
            match outcome {
                Ok(()) => {}
                Err(error) if crate::is_closed_pipe(&error) => return Err(error),
                Err(error) => {
                    terminal::error(format_args!("{error:#}"));
                    has_failed = true;
                }
            }
        }
        // A person has seen the errors, but a script has only the exit code.
        ensure!(reader.is_interactive() || !has_failed, "some lines of the input failed");
        Ok(())
    }

    fn act(&mut self, entry: Entry<'_>) -> Result<()> {
        match entry {
            Entry::Blank | Entry::Exit => {}
            Entry::Help => terminal::aside(entry::help()),
            Entry::Clear => {
                (self.chat, self.attached) = (self.opening.clone(), String::new());
                self.pictures.clear();
                terminal::aside("The conversation starts afresh.\n");
            }
            Entry::Read(path) => self.attach(&path)?,
            Entry::Image(path) => self.show(&path)?,
            Entry::Save(path) => {
                saving::save(&path, &self.chat, self.assistant.generation.session())?;
                terminal::aside(format_args!("Saved in {}.\n", path.display()));
            }
            Entry::Load(path) => self.load(&path)?,
            Entry::Regen => {
                let chat = self.without_last("assistant");
                ensure!(chat != self.opening, "there is no answer to make again yet");
                self.chat = self.assistant.answer(chat)?;
            }
            Entry::Say(text) => {
                let mut chat = self.without_last("user");
                let attached = std::mem::take(&mut self.attached);
                let lost = if attached.is_empty() && self.pictures.is_empty() {
                    "the message was"
                } else {
                    "the message and its files were"
                };
                let message = Message::user(format!("{attached}{text}"));
                chat.push(self.pictures.drain(..).fold(message, Message::with_picture));
                self.chat = self.assistant.answer(chat).context(format!("{lost} left out"))?;
            }
        }
        Ok(())
    }

    fn without_last(&self, role: &str) -> Chat {
        let mut chat = self.chat.clone();
        if chat.messages().last().is_some_and(|last| last.role() == role) {
            chat.pop();
        }
        chat
    }

    /// The saved system prompt replaces this one. The template's settings stay.
    fn load(&mut self, path: &Path) -> Result<()> {
        let (messages, session) = saving::load(path, self.assistant.model())?;
        let (count, mut messages) = (messages.len(), messages.into_iter().peekable());
        while self.opening.pop().is_some() {}
        while let Some(message) = messages.next_if(|message| message.role() == "system") {
            self.opening.push(message);
        }
        self.chat = self.opening.clone();
        messages.for_each(|message| self.chat.push(message));
        self.assistant.generation = session.into();
        terminal::aside(format_args!("Loaded {count} messages from {}.\n", path.display()));
        Ok(())
    }

    fn show(&mut self, path: &Path) -> Result<()> {
        expect_pictures(self.assistant.model())?;
        expect_file(path)?;
        let picture = self.pictures.push_mut(Picture::open(path)?);
        let (name, width, height) = (path.display(), picture.width(), picture.height());
        terminal::aside(format_args!(
            "{name} ({width} x {height}) will go with your next message.\n"
        ));
        Ok(())
    }

    fn attach(&mut self, path: &Path) -> Result<()> {
        expect_file(path)?;
        let name = path.display();
        let text = input::read(path)?;
        ensure!(!text.is_empty(), "{name}: is empty");

        let model = self.assistant.model();
        let (tokens, limit) = (model.count_tokens(&Prompt::text(&text))?, model.token_limit());
        ensure!(
            tokens < limit,
            "{name}: has {tokens} tokens, but the context holds {limit} (see {})",
            limiting_flag(model)
        );
        self.attached.extend([&text, "\n\n"]);
        terminal::aside(format_args!("{name} ({tokens} tokens) will go with your next message.\n"));
        Ok(())
    }
}

/// Reading a pipe or a device may never end.
fn expect_file(path: &Path) -> Result<()> {
    let name = path.display();
    ensure!(path.metadata().context(name.to_string())?.is_file(), "{name}: is not a file");
    Ok(())
}
