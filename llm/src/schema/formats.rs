//! Patterns for the common values of `format`. The validator knows more, and is stricter.

/// RFC 3339, as are the times and durations.
const DATE: &str = concat!(
    r"(\d{4}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)",
    r"|(\d\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)-02-29)",
);
const HOUR_AND_MINUTE: &str = r"([01]\d|2[0-3]):[0-5]\d";
const OCTET: &str = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)";
const HEX: &str = "[0-9a-fA-F]";

pub(super) fn pattern(format: &str) -> Option<String> {
    let time = format!(
        r"({HOUR_AND_MINUTE}:[0-5]\d(\.\d+)?([Zz]|[+-]{HOUR_AND_MINUTE})|23:59:60(\.\d+)?[Zz])"
    );
    let ipv4 = format!(r"{OCTET}(\.{OCTET}){{3}}");
    let label = "[a-zA-Z0-9]([a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?";
    let hostname = format!(r"{label}(\.{label})*");
    let whole = match format {
        "date" => DATE.into(),
        "time" => time,
        "date-time" => format!("{DATE}[Tt]{time}"),
        "duration" => {
            let time = r"T(\d+H(\d+M(\d+S)?)?|\d+M(\d+S)?|\d+S)";
            format!(r"P((\d+Y(\d+M(\d+D)?)?|\d+M(\d+D)?|\d+D)({time})?|{time}|\d+W)")
        }
        "email" => {
            let atom = "[a-zA-Z0-9!#$%&'*+/=?^_`{|}~-]+";
            format!(r"{atom}(\.{atom})*@({hostname}|\[{ipv4}\])")
        }
        "hostname" => hostname,
        "ipv4" => ipv4,
        "ipv6" => ipv6(&ipv4),
        "uuid" => format!("{HEX}{{8}}(-{HEX}{{4}}){{3}}-{HEX}{{12}}"),
        "uri" => uri(&ipv6(&ipv4)),
        _ => return None,
    };
    Some(format!("^({whole})$"))
}

/// Eight groups, of which `::` stands for one or more. The last two may be an IPv4 address.
fn ipv6(ipv4: &str) -> String {
    let group = format!("{HEX}{{1,4}}");
    let mut forms = vec![format!("({group}:){{6}}({group}:{group}|{ipv4})")];
    for before in 0..8 {
        let start = if before == 0 { "::".into() } else { format!("({group}:){{{before}}}:") };
        forms.push(match 7 - before {
            0 => start,
            1 => format!("{start}({group})?"),
            after => {
                let more = after - 2;
                format!("{start}(({group}:){{0,{more}}}({group}(:{group})?|{ipv4}))?")
            }
        });
    }
    forms.join("|")
}

/// RFC 3986.
fn uri(ipv6: &str) -> String {
    let one_of = |more: &str| format!("([a-zA-Z0-9._~!$&'()*+,;={more}-]|%{HEX}{{2}})");
    let (user, host, segment) = (one_of(":"), one_of(""), one_of(":@"));
    let (path, query) = (one_of(":@/"), one_of(":@/?"));
    let authority = format!(r"({user}*@)?({host}*|\[({ipv6})\])(:\d*)?");
    let place = format!("//{authority}(/{path}*)?|/?({segment}{path}*)?");
    format!(r"[a-zA-Z][a-zA-Z0-9+.-]*:({place})(\?{query}*)?(#{query}*)?")
}
