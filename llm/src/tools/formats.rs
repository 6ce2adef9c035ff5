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
    pub(super) before_name: &'static str,
    /// The model may follow the name with this marker and an id of its own, which is dropped.
    pub(super) before_id: Option<&'static str>,
    pub(super) after_name: &'static str,
    pub(super) arguments: Syntax,
    pub(super) after_arguments: &'static str,
    pub(super) close: &'static str,
    pub(super) several: Several,
    /// Whether its templates take only ids of nine letters and digits.
    pub(super) has_short_ids: bool,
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
    after_name: "\", \"arguments\": ",
    arguments: Syntax::Json,
    after_arguments: "}",
    close: "\n</tool_call>",
    several: Several::Repeated("\n"),
    has_short_ids: false,
};

const NEMO: Format = Format {
    name: "Mistral Nemo",
    signs: &["[TOOL_CALLS]"],
    open: "[TOOL_CALLS]",
    after_open: "[",
    close: "]",
    several: Several::Listed(", "),
    has_short_ids: true,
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
        after_name: "[ARGS]",
        arguments: Syntax::Json,
        after_arguments: "",
        close: "",
        several: Several::Repeated(""),
        has_short_ids: true,
    },
    NEMO,
    Format {
        name: "LFM2",
        signs: &["List of tools: ", "<|im_start|>"],
        open: "<|tool_call_start|>",
        after_open: "[",
        before_name: "",
        before_id: None,
        after_name: "",
        arguments: Syntax::Python,
        after_arguments: "",
        close: "]<|tool_call_end|>",
        several: Several::Listed(", "),
        has_short_ids: false,
    },
    Format {
        name: "Gemma 4",
        signs: &["<|tool_call>call:"],
        open: "<|tool_call>",
        after_open: "",
        before_name: "call:",
        before_id: None,
        after_name: "",
        arguments: Syntax::Gemma,
        after_arguments: "",
        close: "<tool_call|>",
        several: Several::Repeated(""),
        has_short_ids: false,
    },
    Format {
        name: "Granite 3",
        signs: &["<|tool_call|>", "<|start_of_role|>"],
        open: "<|tool_call|>",
        has_short_ids: false,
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
        self.before_name.starts_with('{')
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
        [self.open, self.before_name, id, self.after_name, &of_arguments, self.close].join(" ")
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
