//! How each family of models writes a tool call.

use serde_json::Value;

use crate::{Error, ErrorKind};

/// A call is written as these fields are listed, from `open` to `close`, around its name and its
/// arguments. White space in them is what the model was trained on, and reading ignores it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Format {
    pub(super) name: &'static str,
    /// A chat template is of this format if it holds all of these.
    signs: &'static [&'static str],
    /// The marker that tells a call from text. With none, only the start of an answer can be a call.
    pub(super) open: &'static str,
    pub(super) after_open: &'static str,
    /// A 0 in it stands for any number.
    pub(super) before_name: &'static str,
    /// The model may follow the name with this marker and an id of its own, which is dropped.
    pub(super) before_id: Option<&'static str>,
    /// It may also follow the name with any of these, in this order.
    pub(super) extras: &'static [&'static str],
    pub(super) after_name: &'static str,
    pub(super) arguments: Syntax,
    pub(super) after_arguments: &'static str,
    pub(super) close: &'static str,
    pub(super) several: Several,
    pub(super) history: History,
}

/// How a format's templates want earlier calls.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum History {
    AsOpenAi,
    /// With ids of nine letters and digits.
    ShortIds,
    /// The name is a message's `metadata` and the arguments its text. A result is an `observation`.
    Metadata,
}

/// How arguments are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    /// `{"city": "Oslo", "metric": true}`
    Json,
    /// `(city="Oslo", metric=True)`
    Python,
    /// `{city:<|"|>Oslo<|"|>,metric:true}`, in order of key and with no escapes.
    Gemma,
    /// `<parameter=city>Oslo</parameter></function>`
    Tagged(&'static Tags),
}

/// Each parameter is written from `open` to `close`, and `end` follows the last.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Tags {
    pub open: &'static str,
    pub after_key: &'static str,
    /// What follows each tag and each value.
    pub line_break: &'static str,
    pub close: &'static str,
    pub end: &'static str,
    /// Whether a value may hold CDATA sections.
    pub has_cdata: bool,
}

impl Tags {
    /// The keys that a tag can hold.
    pub const KEY: &str = r#"[^<>"\s]([^<>"\r\n]*[^<>"\s])?"#;
}

pub(super) const CDATA_OPEN: &str = "<![CDATA[";
pub(super) const CDATA_CLOSE: &str = "]]>";
pub(super) const GEMMA_QUOTE: &str = "<|\"|>";

/// How one call follows another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Several {
    Never,
    /// Each has its own `open` and `close`, and this comes between them.
    Repeated(&'static str),
    /// All share one `open` and `close`, and this comes between them.
    Listed(&'static str),
}

const HERMES: Format = Format {
    name: "Hermes",
    signs: &["<tool_call>", "\"arguments\""],
    open: "<tool_call>",
    after_open: "\n",
    before_name: "{\"name\": \"",
    before_id: None,
    extras: &[],
    after_name: "\", \"arguments\": ",
    arguments: Syntax::Json,
    after_arguments: "}",
    close: "\n</tool_call>",
    several: Several::Repeated("\n"),
    history: History::AsOpenAi,
};

/// A name and its arguments, with nothing around them.
const BARE: Format = Format {
    open: "",
    after_open: "",
    before_name: "",
    after_name: "",
    after_arguments: "",
    close: "",
    several: Several::Never,
    ..HERMES
};

const DEEPSEEK: Format = Format {
    name: "DeepSeek V3.1",
    signs: &["<｜tool▁call▁begin｜>", "tools"],
    open: "<｜tool▁calls▁begin｜>",
    before_name: "<｜tool▁call▁begin｜>",
    after_name: "<｜tool▁sep｜>",
    after_arguments: "<｜tool▁call▁end｜>",
    close: "<｜tool▁calls▁end｜>",
    several: Several::Listed(""),
    ..BARE
};

/// How gpt-oss begins a call. It has other ways, which are turned into this one before they are read.
pub(crate) const HARMONY_CALL: &str = "<|channel|>commentary to=";

const NEMO: Format = Format {
    name: "Mistral Nemo",
    signs: &["[TOOL_CALLS]"],
    open: "[TOOL_CALLS]",
    after_open: "[",
    close: "]",
    several: Several::Listed(", "),
    history: History::ShortIds,
    ..HERMES
};

/// The first whose signs a template has is its format.
pub(super) const FORMATS: &[Format] = &[
    Format {
        name: "Qwen3.5",
        signs: &["<tool_call>", "<function=", "<parameter="],
        before_name: "<function=",
        after_name: ">\n",
        arguments: Syntax::Tagged(&Tags {
            open: "<parameter=",
            after_key: ">",
            line_break: "\n",
            close: "</parameter>",
            end: "</function>",
            has_cdata: false,
        }),
        after_arguments: "",
        ..HERMES
    },
    Format {
        name: "Hunyuan",
        signs: &["<tool_calls><tool_call>", "```json"],
        open: "<tool_calls>",
        before_name: "<tool_call>",
        after_name: "\n```json\n",
        after_arguments: "\n```</tool_call>",
        close: "</tool_calls>",
        several: Several::Listed("\n"),
        ..BARE
    },
    HERMES,
    Format {
        name: "Llama 3",
        signs: &["<|start_header_id|>", "{\"name\": ", "\"parameters\": "],
        open: "",
        after_open: "",
        after_name: "\", \"parameters\": ",
        after_arguments: "",
        close: "}",
        several: Several::Never,
        ..HERMES
    },
    Format {
        name: "Mistral",
        signs: &["[TOOL_CALLS]", "[ARGS]"],
        open: "[TOOL_CALLS]",
        after_open: "",
        before_name: "",
        before_id: Some("[CALL_ID]"),
        extras: &[],
        after_name: "[ARGS]",
        arguments: Syntax::Json,
        after_arguments: "",
        close: "",
        several: Several::Repeated(""),
        history: History::ShortIds,
    },
    NEMO,
    Format {
        name: "LFM2",
        signs: &["List of tools: ", "<|im_start|>"],
        open: "<|tool_call_start|>",
        after_open: "[",
        before_name: "",
        before_id: None,
        extras: &[],
        after_name: "",
        arguments: Syntax::Python,
        after_arguments: "",
        close: "]<|tool_call_end|>",
        several: Several::Listed(", "),
        history: History::AsOpenAi,
    },
    Format {
        name: "Gemma 4",
        signs: &["<|tool_call>call:"],
        open: "<|tool_call>",
        after_open: "",
        before_name: "call:",
        before_id: None,
        extras: &[],
        after_name: "",
        arguments: Syntax::Gemma,
        after_arguments: "",
        close: "<tool_call|>",
        several: Several::Repeated(""),
        history: History::AsOpenAi,
    },
    Format {
        name: "Granite 3",
        signs: &["<|tool_call|>", "<|start_of_role|>"],
        open: "<|tool_call|>",
        history: History::AsOpenAi,
        ..NEMO
    },
    Format {
        name: "MiniCPM5",
        signs: &["<function name=\"", "<param name=\""],
        open: "<function name=\"",
        after_open: "",
        before_name: "",
        after_name: "\">",
        arguments: Syntax::Tagged(&Tags {
            open: "<param name=\"",
            after_key: "\">",
            line_break: "",
            close: "</param>",
            end: "</function>",
            has_cdata: true,
        }),
        after_arguments: "",
        close: "",
        ..HERMES
    },
    Format {
        name: "gpt-oss",
        signs: &["<|channel|>commentary", "<|call|>"],
        open: HARMONY_CALL,
        before_name: "functions.",
        extras: &["<|channel|>commentary", "<|channel|>analysis", "<|constrain|>", "json", "code"],
        after_name: "<|message|>",
        ..BARE
    },
    Format {
        name: "Nemotron Nano 2",
        signs: &["<TOOLCALL>"],
        open: "<TOOLCALL>",
        close: "]</TOOLCALL>",
        history: History::AsOpenAi,
        ..NEMO
    },
    Format {
        name: "DeepSeek V3",
        signs: &["<｜tool▁call▁begin｜>", "```json", "tools"],
        before_name: "<｜tool▁call▁begin｜>function<｜tool▁sep｜>",
        after_name: "\n```json\n",
        after_arguments: "\n```<｜tool▁call▁end｜>",
        several: Several::Listed("\n"),
        ..DEEPSEEK
    },
    DEEPSEEK,
    Format {
        name: "Cohere",
        signs: &["<|START_ACTION|>", "\"tool_name\""],
        open: "<|START_ACTION|>",
        after_open: "[\n    ",
        before_name: "{\"tool_call_id\": \"0\", \"tool_name\": \"",
        after_name: "\", \"parameters\": ",
        close: "\n]<|END_ACTION|>",
        several: Several::Listed(",\n    "),
        ..HERMES
    },
    Format {
        name: "OLMo 3",
        signs: &["<function_calls>", "<functions>"],
        open: "<function_calls>",
        arguments: Syntax::Python,
        close: "</function_calls>",
        several: Several::Listed("\n"),
        ..BARE
    },
    Format {
        name: "GLM-4",
        signs: &["<|observation|>", "metadata", "if tools"],
        after_name: "\n",
        history: History::Metadata,
        ..BARE
    },
];

impl Format {
    /// The format that a chat template teaches its model.
    pub fn of(template: &str) -> Option<&'static Self> {
        // Quotes are escaped in some of Jinja's strings and not in others.
        let template = template.replace('\\', "");
        FORMATS.iter().find(|format| format.signs.iter().all(|sign| template.contains(sign)))
    }

    pub(super) fn unknown() -> Error {
        let known = Vec::from_iter(FORMATS.iter().map(|format| format.name)).join(", ");
        let message = format!(
            "the chat template has no tools, or writes their calls in an unknown format \
             (those known are {known}); leave the tools out, or use another model or template"
        );
        Error::new(ErrorKind::Unsupported, message)
    }

    /// Whether a call is one JSON object, which holds its name.
    pub(super) fn is_json(&self) -> bool {
        self.before_name.starts_with("{\"name\"")
    }

    /// Whether the name is in a tag, which tells a call from text even without `open`.
    pub(super) fn has_tagged_head(&self) -> bool {
        self.before_name.starts_with('<')
    }

    /// All of the format's fixed text. Any control token that is spelled in it is a marker.
    pub fn markup(&self) -> String {
        let of_arguments = match self.arguments {
            Syntax::Tagged(tags) => [tags.open, tags.close, tags.end].concat(),
            Syntax::Gemma => GEMMA_QUOTE.into(),
            Syntax::Json | Syntax::Python => String::new(),
        };
        let id = self.before_id.unwrap_or("");
        let head =
            [self.open, self.before_name, id, &self.extras.concat(), self.after_name].join(" ");
        [&*head, &of_arguments, self.after_arguments, self.close].join(" ")
    }

    /// Earlier calls, in OpenAI's form, as the model wrote them. This is for templates that leave
    /// it to the caller, which are all of JSON or Python.
    pub fn write(&self, calls: &[Value]) -> String {
        let Self { open, after_open, before_name, after_name, after_arguments, close, .. } = self;
        let write = |call: &Value| {
            let function = call.get("function").unwrap_or(call);
            let name = function["name"].as_str().unwrap_or_default();
            let arguments = match (self.arguments, &function["arguments"]) {
                (Syntax::Python, Value::Object(fields)) => {
                    let pairs = fields.iter().map(|(key, item)| format!("{key}={}", python(item)));
                    format!("({})", Vec::from_iter(pairs).join(", "))
                }
                (_, arguments) => arguments.to_string(),
            };
            format!("{before_name}{name}{after_name}{arguments}{after_arguments}")
        };
        let calls = Vec::from_iter(calls.iter().map(write)).join(&self.between_calls());
        format!("{open}{after_open}{calls}{close}")
    }

    /// All that comes after one call's `after_arguments` and before the next one's `before_name`.
    pub(super) fn between_calls(&self) -> String {
        match self.several {
            Several::Listed(separator) => separator.into(),
            Several::Repeated(gap) => [self.close, gap, self.open, self.after_open].concat(),
            Several::Never => self.close.into(),
        }
    }
}

fn python(value: &Value) -> String {
    match value {
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        Value::Null => "None".into(),
        other => other.to_string(),
    }
}
