//! The names of llama.cpp's flags. Which of them work is up to each command.
//!
//! Many have one dash and several letters, which clap would read as a run of short flags: `-mg` as
//! `-m g`. So all of those are listed here. A long flag cannot be mistaken, and needs no list.

/// Short names, and the long flag that each stands for on a command that has it.
const LONG_NAMES: &[(&str, &str)] = &[
    ("-cnv", "conversation"),
    ("-ctk", "cache-type-k"),
    ("-ctv", "cache-type-v"),
    ("-dev", "device"),
    ("-fa", "flash-attn"),
    ("-hf", "hf-repo"),
    ("-hfd", "hf-repo-draft"),
    ("-hff", "hf-file"),
    ("-hfr", "hf-repo"),
    ("-hfrd", "hf-repo-draft"),
    ("-hft", "hf-token"),
    ("-jf", "json-schema-file"),
    ("-md", "model-draft"),
    ("-mm", "mmproj"),
    ("-ngl", "n-gpu-layers"),
    ("-no-cnv", "no-conversation"),
    ("-np", "parallel"),
    ("-rea", "reasoning"),
    ("-st", "single-turn"),
    ("-sys", "system-prompt"),
    ("-sysf", "system-prompt-file"),
    ("-to", "timeout"),
    ("-ub", "ubatch-size"),
];

/// The other short names. The last line is from earlier versions, which model cards still quote.
const OTHER_NAMES: &str = "\
    -Cb -Cbd -Cd -Cr -Crb -Crbd -Crd -ag -bf -bs -cb -cl -cmoe -cmoed -cms -co -cram -ctkd -ctvd \
    -ctxcp -decay-epochs -devd -dr -dt -embd -epochs -fit -fitc -fitp -fitt -gan -gaw -if -kvo \
    -kvu -lcd -lcs -lm -lr -lr-min -lv -lzm -mg -mli -mmdev -mmu -mu -ncffn -ncmoe -ncmoed -ngld \
    -nkvo -no-ag -no-kvu -nocb -nopo -npl -npp -nr -ns -ntg -oe -ofreq -opt -ot -otd -pg -pps -ptc \
    -rpc -sm -sp -sps -tb -tbd -td -tgs -ts -val-split -wd \
    -cd -cml -dio -dkvc -eps -gqa -ins -ld -mmp -mmq -mv -ndio -nommq -ps";

/// What to do instead, by long name, on a command that lacks the flag.
const ADVICE: &[(&str, &str)] = &[
    ("conversation", "`chat` holds a conversation"),
    ("hf-token", "set HF_TOKEN"),
    ("no-conversation", "`run` continues a text"),
    ("offline", "set HF_HUB_OFFLINE=1"),
    ("single-turn", "`run` gives one answer"),
];

pub fn is_short_name(flag: &str) -> bool {
    long_name(flag).is_some() || OTHER_NAMES.split(' ').any(|name| name == flag)
}

/// The name, without dashes, of a long flag or of a short one that may work. To llama.cpp,
/// `--top_k` is `--top-k`.
pub fn long_name(flag: &str) -> Option<String> {
    match flag.strip_prefix("--") {
        Some(name) => Some(name.replace('_', "-")),
        None => look_up(LONG_NAMES, flag).map(String::from),
    }
}

pub fn advice(flag: &str) -> Option<&'static str> {
    look_up(ADVICE, &long_name(flag)?)
}

fn look_up(table: &[(&str, &'static str)], key: &str) -> Option<&'static str> {
    table.iter().find(|(name, _)| *name == key).map(|(_, value)| *value)
}
