use serde_json::{Value, json};

use super::{assert_enforced, compile};

/// The standard library's parser and comparison are the reference.
#[test]
fn bounds_hold_for_every_way_to_write_a_number() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut number = || {
        let sign = random.choice(["", "-"]).unwrap();
        let whole = random.choice(["0", "0", "1", "5", "9", "10", "55", "100", "109"]).unwrap();
        let fraction =
            random.choice(["", "", ".0", ".5", ".55", ".50", ".05", ".001", ".99"]).unwrap();
        let exponent =
            random.choice(["", "", "", "e0", "e1", "E+02", "e-1", "e-03", "e11"]).unwrap();
        let exponent = if whole.len() == 1 && whole != "0" { exponent } else { "" };
        format!("{sign}{whole}{fraction}{exponent}")
    };
    type Comparison = fn(&f64, &f64) -> bool;
    let keywords: [(&str, Comparison); 4] = [
        ("minimum", f64::ge),
        ("exclusiveMinimum", f64::gt),
        ("maximum", f64::le),
        ("exclusiveMaximum", f64::lt),
    ];
    for (keyword, holds) in keywords.into_iter().cycle().take(60) {
        let bound = number();
        let value: Value = serde_json::from_str(&bound).unwrap();
        let compiled = compile(&json!({"type": "number", keyword: value})).unwrap();
        for text in (0..25).map(|_| number()).chain([bound.clone()]) {
            let (found, bound) = (text.parse::<f64>().unwrap(), bound.parse().unwrap());
            // Minus zero need not be allowed.
            if found != 0.0 || found.is_sign_positive() || !holds(&found, &bound) {
                assert_eq!(
                    compiled.allows(&text),
                    holds(&found, &bound),
                    "{keyword} {bound}: {text}"
                );
            }
        }
    }
}

#[test]
fn large_integers_are_exact() {
    let (odd, even) = ("1234567890123456789", "1234567890123456768");
    assert_enforced(json!({"const": 1_234_567_890_123_456_789u64}), &[odd], &[even]);
    assert_enforced(
        json!({"enum": [[u64::MAX]]}),
        &["[18446744073709551615]"],
        &["[18446744073709551616]"],
    );
    assert_enforced(
        json!({"type": "integer", "minimum": i64::MIN, "exclusiveMaximum": i64::MAX}),
        &["-9223372036854775808", "-42", "9223372036854775806"],
        &["-9223372036854775809", "9223372036854775807", "1.5"],
    );
    let parse = |json| serde_json::from_str::<Value>(json).unwrap();
    let wide = parse(r#"{"type": "integer", "maximum": 340282366920938463463374607431768211455}"#);
    assert_enforced(
        wide,
        &["100000000000000000000001"],
        &["340282366920938463463374607431768211456"],
    );
    assert_enforced(json!({"minimum": 0, "maximum": f64::MAX}), &["1e300", "0.5"], &["-1"]);
    let rounded = compile(&parse(r#"{"const": 100000000000000000000001}"#)).unwrap_err();
    assert!(rounded.to_string().contains("over 64 bits"), "{rounded}");
}

#[test]
fn multiples() {
    let prime = compile(&json!({"multipleOf": 99_999_989})).unwrap();
    assert!(prime.returns("199999978") && !prime.returns("199999979"));
    assert_enforced(json!({"multipleOf": 0.01, "minimum": 0}), &["19.9", "19.99", "3"], &["0.001"]);
    assert_enforced(json!({"type": "integer", "multipleOf": 100}), &["0", "-300"], &["310"]);
    let sevens =
        json!({"type": "array", "items": {"type": "integer", "multipleOf": 7, "maximum": 20}});
    assert_enforced(sevens, &["[-21, 14]"], &["[21]", "[8]", "[ 7]"]);
    assert!(
        compile(&json!({"type": "integer", "multipleOf": 7, "minimum": 1, "maximum": 6})).is_err()
    );
}

#[test]
fn an_escape_stands_for_its_character() {
    let spellings =
        [r#""Kraków 🐦""#, r#""Krak\u00f3w \ud83d\udc26""#, r#""Krak\u00F3w \uD83D\uDC26""#];
    for schema in [
        json!({"type": "string"}),
        json!({"minLength": 8, "maxLength": 8}),
        json!({"pattern": "^.+$"}),
        json!({"pattern": r"^\p{L}+ [🐀-🐿]$"}),
        json!({"pattern": "ów"}),
        json!({"enum": ["Kraków 🐦", "Oslo"]}),
    ] {
        assert_enforced(schema, &spellings, &[r#""Krak\u00f3w \ud83d""#, r#""Krak\ów 🐦""#]);
    }
    let keys = spellings.map(|key| format!("{{{key}: 1}}"));
    for schema in
        [json!({"properties": {"Kraków 🐦": {}}}), json!({"propertyNames": {"pattern": "^K"}})]
    {
        assert_enforced(schema, &keys.each_ref().map(String::as_str), &[r#"{"Oslo": 1}"#]);
    }
    let letters = json!({"pattern": "^[à-ý/\"\\n]$"});
    assert_enforced(
        letters,
        &[r#""\u00e0""#, r#""\/""#, r#""\"""#, r#""\n""#, r#""\u000A""#],
        &[r#""\u00df""#, r#""\u00fe""#, r#""\t""#],
    );
}

#[test]
fn patterns_are_ecma_262s() {
    for (pattern, good, bad) in [
        (r"^[^[\]]+$", "wren", "w[n"),
        (r"^\d+$", "12", "١٢"),
        ("^a|b$", "xb", "ba"),
        ("(^a|b)c", "xbcx", "xac"),
        (r"^(?<year>\d{4})\/$", "2020/", "20/"),
        ("(?i)^abc$", "aBc", "abd"),
        (r"^(?!-)[a-z-]+\b$", "a-b", "A"),
        (r"^(a|b)\1$", "aa", "ca"),
    ] {
        let [good, bad] = [good, bad].map(|text| json!(text).to_string());
        assert_enforced(json!({"pattern": pattern}), &[&good], &[&bad]);
    }
}

#[test]
fn formats() {
    for (format, good, bad) in [
        (
            "date",
            &["2024-02-29", "2000-02-29", "1999-12-31"][..],
            &["2023-02-29", "1900-02-29", "2020-04-31"][..],
        ),
        ("time", &["23:59:60Z", "08:30:00.5+01:00"], &["08:30:00", "08:30:60Z"]),
        ("date-time", &["2020-01-01T00:00:00Z"], &["2020-01-01 00:00:00Z"]),
        ("duration", &["P1Y2M3DT4H", "PT5M", "P2W"], &["P", "P1H"]),
        ("email", &["a.b+c@example.com"], &["a..b@example.com", "a@"]),
        ("hostname", &["a-1.example"], &["-a.example"]),
        ("ipv4", &["192.0.2.255"], &["192.0.2.256", "192.0.2.01"]),
        (
            "ipv6",
            &["::", "1::", "1:2:3:4:5:6::8", "::ffff:192.0.2.1", "1:2:3:4:5:6:7:8"],
            &["1::2::3", "1:2:3:4::5:6:7:8"],
        ),
        ("uuid", &["123e4567-e89b-12d3-a456-426614174000"], &["123e4567"]),
        ("uri", &["https://u@[::1]:80/a%20b?c=/#d", "urn:a:b"], &["a b", "//a", "a:%2"]),
        ("path", &["anything"], &[]),
    ] {
        let [good, bad] =
            [good, bad].map(|all| Vec::from_iter(all.iter().map(|it| json!(it).to_string())));
        let [good, bad] = [&good, &bad].map(|all| Vec::from_iter(all.iter().map(String::as_str)));
        assert_enforced(json!({"type": "string", "format": format}), &good, &bad);
    }
    assert_enforced(json!({"format": "time", "pattern": r"^\d\d:\d\d$"}), &[r#""08:30""#], &[]);
}
