//! `/infill`.

use std::time::Duration;

use axum::response::Response;
use axum::response::sse::Event;
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};
use siskin_llm::{Finish, Piece};

use super::lines::LineLimits;
use crate::commands::serve::choices::Choices;
use crate::commands::serve::error::{ApiError, Result};
use crate::commands::serve::fields::Fields;
use crate::commands::serve::intake::{Arrival, Intake};
use crate::commands::serve::openai::{self, Endpoint};
use crate::commands::serve::reply::{self, Started, Writer, event};
use crate::commands::serve::turns;
use crate::timings;

#[derive(Deserialize)]
struct File<'a> {
    filename: Option<&'a str>,
    text: &'a str,
}

pub async fn answer(intake: Intake) -> Result<Response> {
    reply::answer(intake, start).await
}

fn start(arrival: Arrival, mut fields: Fields) -> Result<Started<Completion>> {
    fields.refuse(&["echo", "suffix"])?;
    fields.refuse(turns::CHAT_ONLY)?;
    let text = |name| fields.get::<&str>(name).map(Option::unwrap_or_default);
    let files = fields.get::<Vec<File>>("input_extra")?.unwrap_or_default();
    let files =
        Vec::from_iter(files.iter().map(|file| (file.filename.unwrap_or("tmp"), file.text)));
    let prefix = [text("input_prefix")?, text("prompt")?].concat();
    let tokens = arrival.served.tokenizer().infill(&prefix, text("input_suffix")?, &files)?;

    let milliseconds = fields.get::<f64>("t_max_predict_ms")?.filter(|&it| it > 0.0);
    let limits = Limits {
        indent: fields.get("n_indent")?.unwrap_or(0),
        time: milliseconds.and_then(|it| Duration::try_from_secs_f64(it / 1e3).ok()),
    };
    let wanted = fields.texts("response_fields")?.into_iter().flatten().map(String::from).collect();
    let mut samplers = fields.raw("samplers").cloned();
    // llama.cpp's step for this merges tokens that start alike. Editors ask for it by default.
    let has_own_step =
        samplers.as_ref().and_then(Value::as_array).is_some_and(|it| it.contains(&"infill".into()));
    samplers
        .iter_mut()
        .filter_map(Value::as_array_mut)
        .for_each(|it| it.retain(|name| name != "infill"));
    fields.set("samplers", samplers);
    fields.set("prompt", tokens);
    fields.set("n_predict", fields.raw("n_predict").cloned().unwrap_or((-1).into()));
    ["n_indent", "t_max_predict_ms", "response_fields"]
        .into_iter()
        .for_each(|it| fields.set(it, ()));

    let (pieces, form) = openai::submit(&arrival, Endpoint::Text, &fields)?;
    let (model, lines) = (arrival.served.name.clone(), LineLimits::new(limits.indent));
    let writer = Completion { model, limits, lines, wanted, has_own_step };
    Ok(Started { pieces: limits.apply(pieces), writer, is_streamed: form.is_streamed })
}

#[derive(Clone, Copy)]
struct Limits {
    indent: usize,
    time: Option<Duration>,
}

impl Limits {
    fn is_late(self, piece: &Piece) -> bool {
        self.time.is_some_and(|time| piece.usage().generation_time() > time)
    }

    /// Drops the request after the piece that reaches a limit.
    fn apply(self, pieces: Choices) -> Choices {
        let next = move |state: Option<(Choices, LineLimits)>| async move {
            let (mut pieces, mut lines) = state?;
            let next = pieces.next().await?;
            let is_over =
                next.as_ref().is_ok_and(|(_, it)| lines.push(it.text(), self.is_late(it)).1);
            Some((next, (!is_over).then_some((pieces, lines))))
        };
        stream::unfold(Some((pieces, LineLimits::new(self.indent))), next).boxed()
    }
}

struct Completion {
    model: String,
    limits: Limits,
    lines: LineLimits,
    /// Paths such as `timings/prompt_n`, if only some fields are wanted.
    wanted: Vec<String>,
    has_own_step: bool,
}

impl Completion {
    /// What a piece adds, and whether it is the last.
    fn text(&mut self, piece: &Piece) -> (String, bool) {
        match self.lines.push(piece.text(), self.limits.is_late(piece)) {
            (text, false) if piece.finish().is_some() => (text + &self.lines.flush(), true),
            other => other,
        }
    }

    fn ending(&self, content: String, last: &Piece) -> Value {
        let (usage, finish) = (last.usage(), last.finish());
        let kind = match finish {
            Some(Finish::EndToken) => "eos",
            Some(Finish::StopString) => "word",
            _ => "limit",
        };
        let mut all = json!({
            "content": content, "stop": true, "stop_type": kind, "model": self.model,
            "stopping_word": last.stop_string().unwrap_or(""),
            "truncated": finish == Some(Finish::ContextFull),
            "tokens_evaluated": usage.prompt_tokens(), "tokens_predicted": usage.generated_tokens(),
            "tokens_cached": usage.cached_tokens(), "timings": timings::to_json(usage),
        });
        if !self.wanted.is_empty() {
            let find =
                |path: &String| Some((path.clone(), all.pointer(&format!("/{path}"))?.clone()));
            all = self.wanted.iter().filter_map(find).collect();
        }
        if self.has_own_step {
            all["warning"] = "the sampler named infill was left out".into();
        }
        all
    }
}

impl Writer for Completion {
    type Whole = Value;

    fn whole(&mut self, pieces: Vec<(usize, Piece)>) -> Value {
        let content = pieces.iter().map(|(_, piece)| self.text(piece).0).collect();
        self.ending(content, &pieces.into_iter().map(|(_, piece)| piece).collect())
    }

    fn events(&mut self, _: usize, piece: &Piece) -> Vec<Event> {
        let (text, is_last) = self.text(piece);
        let more = (!text.is_empty()).then(|| json!({"content": text, "stop": false}));
        more.into_iter()
            .chain(is_last.then(|| self.ending(String::new(), piece)))
            .map(|it| event(&it))
            .collect()
    }

    fn failure(&mut self, error: &ApiError) -> Vec<Event> {
        vec![event(&error.to_json())]
    }
}
