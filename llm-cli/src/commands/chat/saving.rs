//! `/save` and `/load`. The messages are the notes of a saved session.

use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use siskin_llm::{Chat, Message, Model, SavedSession, Session};

use crate::terminal;

/// The variant is the version.
#[derive(Serialize, Deserialize)]
enum Notes {
    #[serde(rename = "chat-1")]
    Messages(Vec<Turn>),
}

#[derive(Serialize, Deserialize)]
struct Turn {
    role: String,
    content: String,
}

pub fn save(path: &Path, chat: &Chat, session: &Session) -> Result<()> {
    let turn = |message: &Message| Turn { role: message.role().into(), content: message.text() };
    let notes = Notes::Messages(chat.messages().iter().map(turn).collect());
    Ok(session.save_with_notes(path, &serde_json::to_string(&notes)?)?)
}

/// The messages need nothing of the model that saved them.
pub fn load(path: &Path, model: &Model) -> Result<(Vec<Message>, Session)> {
    let saved = SavedSession::open(path)?;
    let Notes::Messages(turns) = serde_json::from_str(saved.notes())
        .ok()
        .with_context(|| format!("{}: holds no conversation from /save", path.display()))?;
    let message = |turn| anyhow::Ok(Message::from_json(&serde_json::to_string(turn)?)?);
    let messages = turns.iter().map(message).collect::<Result<_>>()?;

    let mut session = model.session();
    if let Err(error) = session.restore(saved) {
        terminal::warning(format_args!("{error}; the messages will be read again"));
    }
    Ok((messages, session))
}
