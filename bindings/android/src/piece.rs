//! Making a `Piece`, with its parts of tool calls and its logprobs.

use std::time::Duration;

use jni::JNIEnv;
use jni::objects::JValue;
use siskin_llm::{Finish, Logprob, Model, Piece, ToolCallPart};

use crate::boundary::{Result, int, long};
use crate::objects::{Local, array, bytes, longs, object, texts};

pub fn new_piece<'local>(
    env: &mut JNIEnv<'local>,
    model: &Model,
    piece: &Piece,
    seed: u64,
) -> Result<Local<'local>> {
    let finish = piece.finish().map(|finish| match finish {
        Finish::StopString => "STOP_STRING",
        Finish::TokenLimit => "TOKEN_LIMIT",
        Finish::ContextFull => "CONTEXT_FULL",
        Finish::Cancelled => "CANCELLED",
        Finish::ToolCalls => "TOOL_CALLS",
        _ => "END_TOKEN",
    });
    let (usage, nanos) = (piece.usage(), |time: Duration| long(time.as_nanos() as u64));
    // In the order of Java's `Piece.Count`.
    let counts = [
        usage.prompt_tokens() as i64,
        usage.cached_tokens() as i64,
        usage.generated_tokens() as i64,
        usage.reasoning_tokens() as i64,
        usage.drafted_tokens() as i64,
        usage.accepted_tokens() as i64,
        nanos(usage.prompt_time()),
        nanos(usage.generation_time()),
        seed.cast_signed(),
    ];
    let arguments = [
        texts(env, &[Some(piece.text()), Some(piece.reasoning()), finish, piece.stop_string()])?,
        longs(env, &counts)?,
        tool_calls(env, piece.tool_calls())?,
        logprobs(env, model, piece.logprobs())?,
        logprobs(env, model, piece.prompt_logprobs())?,
    ];
    let signature = "([[B[J[Lsiskin/llm/ToolCallPart;[Lsiskin/llm/Logprob;[Lsiskin/llm/Logprob;)V";
    object(env, "siskin/llm/Piece", signature, &arguments.each_ref().map(|it| JValue::Object(it)))
}

fn tool_calls<'local>(env: &mut JNIEnv<'local>, parts: &[ToolCallPart]) -> Result<Local<'local>> {
    const CLASS: &str = "siskin/llm/ToolCallPart";
    array(env, CLASS, parts.len(), &|env, index| {
        let part = &parts[index];
        let texts = texts(env, &[part.name(), Some(part.arguments())])?;
        object(env, CLASS, "(I[[B)V", &[int(part.index()).into(), JValue::Object(&texts)])
    })
}

fn logprobs<'local>(
    env: &mut JNIEnv<'local>,
    model: &Model,
    list: &[Logprob],
) -> Result<Local<'local>> {
    const CLASS: &str = "siskin/llm/Logprob";
    array(env, CLASS, list.len(), &|env, index| {
        let logprob = &list[index];
        let bytes = bytes(env, &model.tokenizer().token_bytes(logprob.token()))?;
        let alternatives = logprobs(env, model, logprob.alternatives())?;
        let arguments = [
            logprob.token().cast_signed().into(),
            logprob.value().into(),
            JValue::Object(&bytes),
            JValue::Object(&alternatives),
        ];
        object(env, CLASS, "(IF[B[Lsiskin/llm/Logprob;)V", &arguments)
    })
}
