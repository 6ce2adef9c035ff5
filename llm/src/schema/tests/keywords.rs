use serde_json::json;

use super::{assert_enforced, compile};
use crate::ErrorKind;

#[test]
fn an_object_ends_after_its_properties_unless_it_asks_for_more() {
    let (listed, more) = (r#"{"a": 1}"#, r#"{"a": 1, "b": 2}"#);
    let with = |keyword: &str, value| json!({"properties": {"a": {}}, keyword: value});
    assert_enforced(with("type", json!("object")), &[listed, "{}"], &[more]);
    assert_enforced(
        with("additionalProperties", json!(true)),
        &[listed, more],
        &[r#"{"a": 1, "a": 2}"#],
    );
    assert_enforced(with("unevaluatedProperties", json!({"type": "integer"})), &[more], &[]);
    assert_enforced(with("required", json!(["b"])), &[more], &[listed]);
    assert_enforced(with("minProperties", json!(2)), &[more], &[listed]);
    assert_enforced(
        with("patternProperties", json!({"^b": {"const": 2}})),
        &[more],
        &[r#"{"c": 2}"#, r#"{"b": 1}"#],
    );
    assert_enforced(with("allOf", json!([{"properties": {"b": {}}}])), &[more], &[r#"{"c": 2}"#]);
    assert_enforced(with("dependentRequired", json!({"a": ["b"]})), &[more, "{}"], &[listed]);
    assert_enforced(json!({"type": "object"}), &[more], &["[]"]);
}

#[test]
fn counts_of_members_and_items() {
    let members =
        json!({"properties": {"a": {}, "b": {}, "c": {}}, "minProperties": 1, "maxProperties": 2});
    assert_enforced(
        members,
        &[r#"{"c":1}"#, r#"{"a":1,"c":1}"#],
        &["{}", r#"{"a":1,"b":1,"c":1}"#],
    );
    let tuple = json!({"prefixItems": [{"const": 1}, {"const": 2}], "items": {"const": 3}, "minItems": 1, "maxItems": 4.0});
    assert_enforced(tuple, &["[1]", "[1,2]", "[1,2,3,3]"], &["[]", "[2]", "[1,3]", "[1,2,3,3,3]"]);
    assert_enforced(json!({"prefixItems": [{}, false]}), &["[1]"], &["[1,2]"]);
}

#[test]
fn what_generators_write_is_accepted() {
    assert_enforced(
        json!({"items": [{"const": 1}, {"$ref": "#/items/0"}], "additionalItems": false}),
        &["[1,1]"],
        &["[1,2]", "[1,1,1]"],
    );
    assert_enforced(json!({"minimum": 0, "exclusiveMinimum": true}), &["1"], &["0"]);
    assert_enforced(json!({"anyOf": [{"not": {}}, {"type": "null"}]}), &["null"], &["1"]);
    assert_enforced(
        json!({"$schema": "urn:mine", "description": null, "examples": {}, "type": "null"}),
        &["null"],
        &["1"],
    );
    assert_enforced(
        json!({"properties": {"title": {"const": 1}}, "required": ["title", "title"]}),
        &[r#"{"title":1}"#],
        &["{}"],
    );
    let record = json!({"propertyNames": {"enum": ["a"]}, "additionalProperties": {"const": 1}, "required": ["a"]});
    assert_enforced(record, &[r#"{"a":1}"#], &[r#"{"a":1,"b":1}"#]);
    let tree = json!({"$id": "urn:tree", "properties": {"next": {"$ref": "urn:tree", "required": ["n"]}, "n": {"$anchor": "n", "const": 1}, "m": {"$ref": "#n"}}});
    assert_enforced(tree, &[r#"{"next":{"n":1},"m":1}"#], &[r#"{"next":{}}"#, r#"{"m":2}"#]);
}

#[test]
fn what_no_grammar_can_enforce_is_checked_at_the_end() {
    for (schema, good, bad, cause) in [
        (json!({"uniqueItems": true}), "[1, 2]", "[1, 1.0]", "uniqueItems"),
        (json!({"not": {"const": 1}}), "2", "1", "not"),
        (json!({"oneOf": [{"minimum": 1}, {"maximum": 5}]}), "7", "3", "oneOf"),
        (json!({"contains": {"const": 1}}), "[2, 1]", "[2]", "contains"),
        (json!({"if": {"minimum": 5}, "then": {"multipleOf": 2}}), "3", "7", "multipleOf"),
        (json!({"items": {"pattern": "^(?!-)"}}), r#"["a-"]"#, r#"["-a"]"#, "at /0"),
        (json!({"format": "json-pointer"}), r#""/a""#, r#""a""#, "format"),
        (json!({}), r#"[{"a": {"a": 1}}]"#, r#"[{"a": 1, "\u0061": 1}]"#, "\"a\" is repeated"),
    ] {
        let compiled = compile(&schema).unwrap();
        assert!(compiled.returns(good), "{schema}");
        let error = compiled.validator.check(bad).unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidAnswer && error.to_string().contains(cause),
            "{error}"
        );
    }
}

#[test]
fn a_schema_with_no_value_is_refused() {
    for schema in [
        json!({"type": "integer", "exclusiveMinimum": 1, "exclusiveMaximum": 2}),
        json!({"type": "string", "pattern": "^a{3}$", "maxLength": 2}),
        json!({"type": "object", "properties": {"next": {"$ref": "#"}}, "required": ["next"]}),
        json!({"allOf": [{"const": [1]}, {"items": {"type": "string"}}]}),
    ] {
        assert!(compile(&schema).unwrap_err().to_string().contains("no value"), "{schema}");
    }
}

#[test]
fn nothing_is_fetched() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.json"), "{}").unwrap();
    let uri = format!("file://{}/a.json", folder.path().display());
    assert_eq!(compile(&json!({"$ref": uri})).unwrap_err().kind(), ErrorKind::Unsupported);
}
