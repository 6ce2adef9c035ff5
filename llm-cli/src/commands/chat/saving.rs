//! `/save` and `/load`. The messages are the notes of a saved session.

use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;
use siskin_llm::{Chat, Message, Model, Picture, SavedSession, Session};

use crate::terminal;

/// The variant is the version.
#[derive(Serialize, Deserialize)]
enum Notes {
    #[serde(rename = "chat-1")]
    Messages(Vec<Turn>),
    /// Some message has a picture, which a reader of the first version would drop.
    #[serde(rename = "chat-2")]
    WithPictures(Vec<Turn>),
}

#[derive(Serialize, Deserialize)]
struct Turn {
    role: String,
    content: String,
    /// As `data:` URLs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pictures: Vec<String>,
}

pub fn save(path: &Path, chat: &Chat, session: &Session) -> Result<()> {
    let turn = |message: &Message| Turn {
        role: message.role().into(),
        content: message.text(),
        pictures: message.pictures().iter().filter_map(Picture::to_data_url).collect(),
    };
    let turns = Vec::from_iter(chat.messages().iter().map(turn));
    let is_text = turns.iter().all(|turn| turn.pictures.is_empty());
    let notes = if is_text { Notes::Messages(turns) } else { Notes::WithPictures(turns) };
    Ok(session.save_with_notes(path, &serde_json::to_string(&notes)?)?)
}

/// The messages need nothing of the model that saved them.
pub fn load(path: &Path, model: &Model) -> Result<(Vec<Message>, Session)> {
    let saved = SavedSession::open(path)?;
    let (Notes::Messages(turns) | Notes::WithPictures(turns)) = serde_json::from_str(saved.notes())
        .ok()
        .with_context(|| format!("{}: holds no conversation from /save", path.display()))?;
    let message = |Turn { role, content, pictures }: &Turn| {
        let text = Message::from_json(&json!({"role": role, "content": content}).to_string())?;
        pictures.iter().try_fold(text, |message, url| {
            anyhow::Ok(message.with_picture(Picture::from_data_url(url)?))
        })
    };
    let messages = turns.iter().map(message).collect::<Result<_>>()?;

    let mut session = model.session();
    if let Err(error) = session.restore(saved) {
        terminal::warning(format_args!("{error}; the messages will be read again"));
    }
    Ok((messages, session))
}
