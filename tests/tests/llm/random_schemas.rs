//! Random schemas, answered by a random model, and judged by a validator that sees only the schema.

use fastrand::Rng;
use serde_json::{Value, json};
use siskin_llm::{ErrorKind, Finish, GenerateOptions, JsonSchema, Piece, Prompt, Sampling};
use siskin_tests::byte_token;

use crate::support::*;

const KEYS: [&str; 4] = ["a", "b", "é", "a\"b"];

/// Draws schemas, and notes whether a grammar alone can enforce the latest.
struct Schemas {
    random: Rng,
    is_exact: bool,
}

impl Schemas {
    fn pick(&mut self, choices: Value) -> Value {
        self.random.choice(choices.as_array().unwrap()).unwrap().clone()
    }

    /// Each keyword, with one of its values, half of the time.
    fn some_of(&mut self, kind: &str, keywords: Value) -> Value {
        let mut schema = json!({"type": kind});
        for (keyword, values) in keywords.as_object().unwrap() {
            if self.random.bool() {
                schema[keyword] = self.pick(values.clone());
            }
        }
        schema
    }

    fn scalar(&mut self) -> Value {
        let bounds = json!([0, -1, 0.5, 0.55, 7, -12.25, 1e-7, 9_007_199_254_740_993u64, i64::MIN]);
        match self.random.u8(..4) {
            0 => {
                let kind = self.random.choice(["integer", "number"]).unwrap();
                let [low, high] =
                    [["minimum", "exclusiveMinimum"], ["maximum", "exclusiveMaximum"]]
                        .map(|pair| self.random.choice(pair).unwrap());
                // A fraction of many digits can round to an excluded bound.
                self.is_exact &= kind == "integer";
                self.some_of(kind, json!({low: bounds, high: bounds}))
            }
            1 => {
                let patterns = ["^[a-c]{2,3}$", "é", r"^\d\s\W$", "^[^\"]$", r"^\\|/$"];
                self.some_of(
                    "string",
                    json!({"minLength": [1, 2], "maxLength": [0, 3], "pattern": patterns}),
                )
            }
            2 => {
                json!({"type": "string", "format": self.pick(json!(["date", "date-time", "ipv4", "ipv6", "uuid", "duration"]))})
            }
            _ => self.pick(json!([
                {"type": ["boolean", "null"]},
                {"enum": ["ó\n", 1.5, u64::MAX, [null], {"b": 1, "a": []}]},
                {"type": "integer", "multipleOf": 3, "minimum": -5, "maximum": 50},
            ])),
        }
    }

    fn any(&mut self, depth: usize) -> Value {
        if depth == 0 {
            return self.scalar();
        }
        let [first, second] = [(); 2].map(|()| self.any(depth - 1));
        match self.random.u8(..6) {
            0 => {
                let mut list = self.some_of(
                    "array",
                    json!({"prefixItems": [[first]], "minItems": [1, 2], "maxItems": [1, 3]}),
                );
                list["items"] = second;
                list
            }
            1 | 2 => {
                let [a, b] = [(); 2].map(|()| self.random.choice(KEYS).unwrap());
                let mut record = self.some_of("object", json!({"required": [[a], [b]], "maxProperties": [1], "dependentRequired": [{a: [b]}]}));
                record["properties"] = json!({a: first, b: second});
                record
            }
            3 => json!({"anyOf": [first, second]}),
            4 => {
                json!({"allOf": [{"anyOf": [first, second]}, {"type": ["string", "integer", "object"]}]})
            }
            _ => {
                self.is_exact = false;
                self.pick(json!([
                    {"oneOf": [first, second]},
                    {"allOf": [first], "not": second},
                    {"if": first, "then": second, "else": {"type": "boolean"}},
                    {"type": "array", "items": {"type": "boolean"}, "uniqueItems": true, "minItems": 2},
                    {"type": "array", "items": first, "contains": second},
                    {"type": "object", "propertyNames": {"pattern": "^[ab]$"}, "additionalProperties": first, "minProperties": 2},
                    {"type": "string", "pattern": "^(?!a)[ab]$"},
                ]))
            }
        }
    }
}

#[test]
fn every_value_that_is_returned_is_valid() {
    let (model, mut schemas) =
        (load("llama"), Schemas { random: Rng::with_seed(1), is_exact: true });
    let (mut valid, mut errors) = (0, 0);
    for seed in 0..120 {
        schemas.is_exact = true;
        let schema = schemas.any(seed as usize % 3);
        let compiled = match JsonSchema::new(&model, &schema.to_string()) {
            Err(error) if error.to_string().contains("no value can fit") => continue,
            compiled => compiled.unwrap_or_else(|error| panic!("{schema}: {error}")),
        };
        // Without a nudge, a random model rarely writes an escape or ends a string.
        let nudge = |sampling: Sampling, byte| sampling.logit_bias(byte_token(byte), 20.0);
        let sampling = b"\"\\u".iter().copied().fold(Sampling::new().temperature(6.0), nudge);
        let sampling = sampling.top_k(0).top_p(1.0).min_p(0.0).seed(seed);
        let options =
            GenerateOptions::new().json_schema(&compiled).sampling(sampling).max_tokens(120);
        match model
            .session()
            .generate(&Prompt::text("a"), &options)
            .collect::<Result<Vec<Piece>, _>>()
        {
            Ok(pieces) if Answer::of(&pieces).finish == Finish::EndToken => {
                let text = Answer::of(&pieces).text;
                let validator = jsonschema::options().should_validate_formats(true).build(&schema);
                let is_valid = validator.unwrap().is_valid(&serde_json::from_str(&text).unwrap());
                assert!(is_valid, "{schema}: {text}");
                valid += 1;
            }
            Ok(_) => {}
            Err(error) => {
                assert!(
                    error.kind() == ErrorKind::InvalidAnswer && !schemas.is_exact,
                    "{schema}: {error}"
                );
                errors += 1;
            }
        }
    }
    assert!(valid > 70 && errors > 0, "{valid} valid, {errors} errors");
}
