//! The model's turn.

use std::io::{self, Write};

use anyhow::{Context, Result};
use siskin_llm::{
    Cancel, Chat, Finish, GenerateOptions, Generation, Message, Model, Piece, Prompt, Request,
    Sampling, Usage,
};

use crate::builder::set;
use crate::engine::limiting_flag;
use crate::{terminal, timings};

/// An answer starts with a quarter of the context free, or this much.
const ROOM: usize = 1024;

pub struct Assistant {
    pub generation: Generation<'static>,
    pub options: GenerateOptions,
    pub sampling: Sampling,
    pub max_tokens: Option<usize>,
    /// The cancel flag that `options` holds, which Ctrl-C raises.
    pub cancel: Cancel,
    pub is_quiet: bool,
}

impl Assistant {
    pub fn model(&self) -> &Model {
        self.generation.session().model()
    }

    /// Streams the answer to a conversation, and gives the conversation that results.
    pub fn answer(&mut self, mut chat: Chat) -> Result<Chat> {
        self.cancel.reset();
        let room = (self.model().token_limit() / 4).min(ROOM);
        let room = room.min(self.max_tokens.unwrap_or(room)).max(1);
        let dropped = self.model().fit_chat(&mut chat, room)?;
        tell_of_dropped(self.model(), dropped);

        let mut answer = Answer { is_quiet: self.is_quiet, ..Answer::default() };
        let outcome = self.write(&mut chat, &mut answer, room);
        answer.end()?;
        let (last, dropped) = outcome?;
        tell_of_dropped(self.model(), dropped);
        match last.finish() {
            Some(Finish::ContextFull) => terminal::warning(format_args!(
                "stopped because this turn fills the context of {} tokens (see {})",
                self.model().token_limit(),
                limiting_flag(self.model())
            )),
            Some(Finish::Cancelled) if answer.text.is_empty() => {
                terminal::aside("Stopped. /regen tries again, and a new message replaces yours.\n");
                return Ok(chat);
            }
            Some(Finish::Cancelled) => terminal::aside("Stopped.\n"),
            _ => {}
        }
        if !self.is_quiet {
            terminal::aside(self.summary(answer.tokens.len(), last.usage()));
        }
        chat.push(Message::assistant(answer.text));
        Ok(chat)
    }

    /// Generates until the answer ends, dropping turns whenever it fills the context. Gives the last
    /// piece, and the number of messages dropped.
    fn write(
        &mut self,
        chat: &mut Chat,
        answer: &mut Answer,
        room: usize,
    ) -> Result<(Piece, usize)> {
        let mut dropped = 0;
        loop {
            let last = self.generate(chat, answer)?;
            let more = match last.finish() {
                Some(Finish::ContextFull) => {
                    self.model().fit_chat(chat, answer.tokens.len() + room)?
                }
                _ => 0,
            };
            if more == 0 {
                answer.show(&last)?;
                return Ok((last, dropped));
            }
            dropped += more;
            // What has not been shown is chosen again. An unfinished thought starts over.
            answer.tokens.truncate(answer.tokens_shown);
        }
    }

    /// Starts an answer or goes on with it. The last piece is returned, and not yet shown.
    fn generate(&mut self, chat: &Chat, answer: &mut Answer) -> Result<Piece> {
        let options = self.options.clone().sampling(self.sampling.clone());
        let prompt = self.prompt(chat, answer, &options)?;
        let left = self.max_tokens.map(|most| most - answer.tokens.len());
        let options = set(options, GenerateOptions::max_tokens, left);
        let options = options.split_reasoning(answer.tokens.is_empty());

        self.generation.start(&Request::new(prompt, options));
        // The seed advances, so that --seed reproduces a whole conversation but /regen still
        // differs.
        self.sampling = self.sampling.clone().seed(self.generation.seed().wrapping_add(1));
        loop {
            let piece = self.generation.next().context("the answer has no end")??;
            answer.tokens.extend(piece.tokens());
            if piece.finish().is_some() {
                return Ok(piece);
            }
            answer.show(&piece)?;
        }
    }

    /// The conversation, and after it the answer so far.
    fn prompt(
        &mut self,
        chat: &Chat,
        answer: &Answer,
        options: &GenerateOptions,
    ) -> Result<Prompt> {
        if answer.tokens.is_empty() {
            return Ok(self.model().chat_prompt(chat)?);
        }
        // A prompt of tokens cannot hold a picture, so this answer goes on from its text.
        if chat.messages().iter().any(|message| !message.pictures().is_empty()) {
            let mut begun = chat.clone();
            begun.push(Message::assistant(&answer.text));
            begun.set_continue_final_message(true);
            return Ok(self.model().chat_prompt(&begun)?);
        }
        let prompt = self.model().chat_prompt(chat)?;
        self.generation.start(&Request::new(prompt, options.clone().max_tokens(0)));
        self.generation.try_for_each(|piece| piece.map(drop))?;
        Ok(Prompt::tokens([self.generation.session().tokens(), &answer.tokens].concat()))
    }

    /// `usage` covers only the last stretch of an answer that had to go on after a cut.
    fn summary(&self, tokens: usize, usage: Usage) -> String {
        format!(
            "tokens read: {} | new tokens: {tokens}{} | context: {} of {}\n\n",
            timings::tokens_read(usage),
            timings::at(timings::generation_rate(usage)),
            self.generation.session().tokens().len(),
            self.model().token_limit(),
        )
    }
}

fn tell_of_dropped(model: &Model, messages: usize) {
    if messages > 0 {
        terminal::warning(format_args!(
            "the context is full, so the oldest {messages} messages were dropped (see {})",
            limiting_flag(model)
        ));
    }
}

/// An answer that is being written.
#[derive(Default)]
struct Answer {
    text: String,
    /// All its tokens, those of its thinking included.
    tokens: Vec<u32>,
    /// How many tokens `text` accounts for.
    tokens_shown: usize,
    is_thinking: bool,
    is_quiet: bool,
}

impl Answer {
    fn show(&mut self, piece: &Piece) -> io::Result<()> {
        if !self.is_quiet && !piece.reasoning().is_empty() {
            terminal::aside(piece.reasoning());
            self.is_thinking = true;
        }
        if piece.text().is_empty() {
            return Ok(());
        }
        if std::mem::take(&mut self.is_thinking) {
            terminal::aside("\n\n");
        }
        self.text += piece.text();
        self.tokens_shown = self.tokens.len();
        let mut out = io::stdout().lock();
        out.write_all(terminal::for_output(piece.text()).as_bytes())?;
        out.flush()
    }

    fn end(&self) -> io::Result<()> {
        writeln!(io::stdout())
    }
}
