//! Each sampler's fields and flags reach the library's setting of that meaning.

use serde_json::json;
use siskin_llm::{GenerateOptions, Model, Prompt, SamplerOrder, Sampling};
use siskin_tests::byte_token;

use super::client::{TEXT, merge};
use super::server::Server;
use crate::program::Setup;

#[test]
fn fields_and_flags_give_the_librarys_text() {
    let (setup, server) = (Setup::new(), Server::start("--no-draft --parallel 1"));
    let model = Model::builder().threads(1).open(&setup.0).unwrap();
    let generate = |sampling: Sampling| -> String {
        let options = GenerateOptions::new().sampling(sampling).max_tokens(16);
        let mut session = model.session();
        let pieces = session.generate(&Prompt::raw("ab:ab\nab"), &options);
        pieces.map(|piece| piece.unwrap().text().to_owned()).collect()
    };
    let new = || Sampling::new().seed(3).temperature(3.0);
    let order = |letters| SamplerOrder::from_letters(letters).unwrap();
    let z = byte_token(b'Z');
    let cases = [
        (new().typical_p(0.2), json!({"typical_p": 0.2}), "--typical 0.2"),
        (new().top_n_sigma(0.3), json!({"top_n_sigma": 0.3}), "--top-nsigma 0.3"),
        (
            new().xtc_probability(0.9).xtc_threshold(0.03),
            json!({"xtc_probability": 0.9, "xtc_threshold": 0.03}),
            "--xtc-probability 0.9 --xtc-threshold 0.03",
        ),
        (
            new().dynatemp_range(2.5).dynatemp_exponent(40.0),
            json!({"dynatemp_range": 2.5, "dynatemp_exponent": 40}),
            "--dynatemp-range 2.5 --dynatemp-exp 40",
        ),
        (
            (new().dry_multiplier(-3.0).dry_base(9.0).dry_allowed_length(1))
                .dry_penalty_last_n(7)
                .dry_sequence_breakers(["\t"]),
            json!({"dry_multiplier": -3, "dry_base": 9, "dry_allowed_length": 1,
                "dry_penalty_last_n": 7, "dry_sequence_breakers": ["\t"]}),
            r"--dry-multiplier -3 --dry-base 9 --dry-allowed-length 1 --dry-penalty-last-n 7
              --dry-sequence-breaker \n --dry-sequence-breaker none --dry-sequence-breaker \t",
        ),
        (
            new().mirostat(2).mirostat_tau(2.0).mirostat_eta(0.7),
            json!({"mirostat": 2, "mirostat_tau": 2, "mirostat_eta": 0.7}),
            "--mirostat 2 --mirostat-ent 2 --mirostat-lr 0.7",
        ),
        (new().samplers(order("t")), json!({"samplers": ["temperature"]}), "--sampler-seq t"),
        (new().samplers(order("yp")), json!({"samplers": "yp"}), "--samplers typ_p;top_p"),
        (
            new().logit_bias(z, 30.0),
            json!({"logit_bias": [[z, 31], [z, -1]]}),
            &format!("-l {z}+31 -l {z}-1"),
        ),
    ];
    for (sampling, fields, flags) in cases {
        let expected = generate(sampling);
        assert_ne!(expected, generate(new()), "{flags}");
        let request = merge(json!({"prompt": "ab:ab\nab", "seed": 3, "temperature": 3}), fields);
        assert_eq!(server.post(TEXT, &request).answer().text, expected, "{request}");
        let run = format!(
            "run -m tiny.gguf -t 1 --raw -s 3 --temp 3 -n 16 -o json --no-draft {flags} -p"
        );
        assert_eq!(setup.call(&run, &["ab:ab\nab"]).json()["text"], expected, "{flags}");
    }
}

#[test]
fn a_bias_may_name_a_text_or_rule_a_token_out() {
    let server = Server::start("");
    let text = |bias| server.ask("Hi", json!({"logit_bias": bias})).answer().text;
    assert_eq!(text(json!({"Z": 99})).replace(' ', "Z"), "ZZZZZZZZ");
    assert_eq!(
        text(json!([["YZ", 99], [byte_token(b'Y'), false], ["", 1]])).replace(' ', "Z"),
        "ZZZZZZZZ"
    );
}

#[test]
fn a_suppressed_token_is_never_chosen() {
    let z = byte_token(b'Z');
    let setup = Setup::with(|model| model.set("tokenizer.ggml.suppress_tokens", vec![z as i32]));
    let server = Server::spawn(&mut Server::command(&setup, ""));
    let biases = json!({"logit_bias": [[z, 99], [byte_token(b'Y'), 50]]});
    assert_eq!(server.ask("Hi", biases).answer().text, "YYYYYYYY");
}
