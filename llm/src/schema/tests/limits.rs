//! Small schemas that would multiply out to vast ones.

use serde_json::{Value, json};

use super::compile;
use crate::schema::{Budget, Schema};
use crate::{Cancel, ErrorKind};

fn definitions(count: usize, definition: impl Fn(Value) -> Value) -> Value {
    let next = |n: usize| json!({"$ref": format!("#/$defs/{}", n + 1)});
    let mut all = Value::from_iter((0..count).map(|n| (n.to_string(), definition(next(n)))));
    all[count.to_string()] = json!({"type": "null"});
    json!({"$ref": "#/$defs/0", "$defs": all})
}

#[test]
fn too_many_combinations_are_left_to_the_validator() {
    let either =
        |n| json!({"anyOf": [{"required": [format!("a{n}")]}, {"required": [format!("b{n}")]}]});
    let compiled = compile(&json!({"allOf": Vec::from_iter((0..40).map(either))})).unwrap();
    let keys = |count| Value::from_iter((0..count).map(|n| (format!("a{n}"), 1))).to_string();
    assert!(compiled.returns(&keys(40)) && !compiled.returns(&keys(39)));
}

#[test]
fn shared_definitions_are_compiled_once() {
    for keyword in ["allOf", "prefixItems"] {
        let compiled = compile(&definitions(60, |next| json!({keyword: [next, next]})));
        assert!(compiled.unwrap().returns("null"));
    }
    let unevaluated = |next| json!({"allOf": [next, next], "unevaluatedProperties": false});
    assert!(compile(&definitions(60, unevaluated)).unwrap().returns("null"));
}

#[test]
fn what_is_too_large_is_refused() {
    let optional = Value::from_iter((0..3000).map(|n| (n.to_string(), json!({}))));
    for schema in [
        definitions(60, |next| json!({"anyOf": [next, next]})),
        json!({"pattern": "((a{999}){999}){999}"}),
        json!({"pattern": r"\p{L}".repeat(1000)}),
        json!({"properties": optional, "maxProperties": 1500}),
        json!({"prefixItems": vec![json!({}); 20_000]}),
    ] {
        let error = compile(&schema).unwrap_err();
        assert!(error.to_string().contains("too large"), "{error}");
    }
}

#[test]
fn long_chains_need_no_deep_stack() {
    let chain = definitions(3000, |next| json!({"allOf": [next]}));
    let members = Value::from_iter((0..3000).map(|n| (n.to_string(), json!({"type": "null"}))));
    let keys = Vec::from_iter(members.as_object().unwrap().keys());
    let wide = json!({"properties": members, "required": keys});
    let work = move || [chain, wide].iter().all(|it| compile(it).unwrap().returns("null"));
    assert!(std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap());
}

#[test]
fn compiling_can_be_cancelled() {
    let cancel = Cancel::new();
    cancel.cancel();
    let outcome = Schema::new(&json!({}), &mut Budget::new(Some(&cancel)));
    assert_eq!(outcome.err().map(|error| error.kind()), Some(ErrorKind::Cancelled));
}
