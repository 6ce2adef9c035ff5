use std::path::Path;
use std::{env, fs};

use serde_json::Value;

use super::compile;

#[test]
#[ignore = "needs a checkout of the JSON Schema Test Suite, in JSON_SCHEMA_TEST_SUITE"]
fn most_schemas_are_accepted_and_no_invalid_instance_is_returned() {
    let root = env::var("JSON_SCHEMA_TEST_SUITE").unwrap();
    let (mut schemas, mut accepted, mut invalid, mut valid, mut returned) = (0, 0, 0, 0, 0);
    for entry in fs::read_dir(Path::new(&root).join("tests/draft2020-12")).unwrap() {
        let Ok(text) = fs::read_to_string(entry.unwrap().path()) else { continue };
        for group in serde_json::from_str::<Vec<Value>>(&text).unwrap() {
            let (schema, name) = (&group["schema"], &group["description"]);
            let compiled = compile(schema);
            let needs_remote_file = schema["$schema"]
                .as_str()
                .is_some_and(|it| it.contains("localhost"))
                || compiled.as_ref().is_err_and(|it| it.to_string().contains("another document"));
            schemas += usize::from(!needs_remote_file);
            let compiled = compiled.inspect_err(|error| println!("refused {name}: {error}"));
            let Some(compiled) = compiled.ok().filter(|_| !needs_remote_file) else { continue };
            accepted += 1;
            for test in group["tests"].as_array().unwrap() {
                let json = test["data"].to_string();
                if test["valid"] == true {
                    valid += 1;
                    returned += usize::from(compiled.returns(&json));
                } else {
                    invalid += 1;
                    assert!(compiled.validator.check(&json).is_err(), "{name}: {json}");
                }
            }
        }
    }
    println!(
        "{accepted} of {schemas} schemas; none of {invalid} invalid instances; {returned} of {valid} valid"
    );
    assert!(accepted * 10 >= schemas * 9);
}
