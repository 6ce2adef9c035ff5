//! How `pull` reaches the hub: tokens, redirects, proxies and rate limits.

use std::fs;

use crate::{
    Scratch, assert_refused,
    mock::{Fault, Mock, Tunnel},
    printed,
    pull::{MODEL, mock, offsets},
};

fn redirect(location: &str) -> Fault {
    Fault::Status(302, format!("Location: {location}\r\n"))
}

#[test]
fn the_token_goes_to_the_hub_and_not_where_it_redirects() {
    let (scratch, hub, store) = (Scratch::new(), mock(&[MODEL]), mock(&[MODEL]));
    let elsewhere = store.url.replace("127.0.0.1", "localhost");
    let location = format!("Location: {elsewhere}/owner/repo/resolve/main/{MODEL}\r\n");
    let redirect = Fault::Status(302, location);
    hub.spoil_downloads([redirect.clone(), redirect]);
    store.state().faults.push_back(Fault::Cut(100));
    printed(scratch.pull_command(&hub, "").env("HF_TOKEN", "made-up\n").output().unwrap());

    let signed = |mock: &Mock| {
        Vec::from_iter(mock.state().requests.iter().map(|it| it.authorization.clone()))
    };
    assert_eq!(signed(&hub), vec![Some("Bearer made-up".into()); 3]);
    assert_eq!(signed(&store), [None, None]);
    assert_eq!(offsets(&store), [0, 100]);
}

#[test]
fn the_token_is_sought_where_the_hubs_own_client_seeks_it() {
    let cases: [(&[(&str, &str)], _); 7] = [
        (&[], Some("saved")),
        (&[("HF_TOKEN", " ")], Some("saved")),
        (&[("HUGGING_FACE_HUB_TOKEN", "old")], Some("old")),
        (&[("HUGGING_FACE_HUB_TOKEN", "old"), ("HF_TOKEN", "new")], Some("new")),
        (&[("HF_TOKEN_PATH", "~/$LOGIN"), ("LOGIN", "moved")], Some("elsewhere")),
        (&[("HF_TOKEN_PATH", "absent")], None),
        (&[("HF_TOKEN", "new"), ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")], None),
    ];
    for (variables, token) in cases {
        let (scratch, hub) = (Scratch::new(), mock(&[MODEL]));
        fs::create_dir(scratch.path("home")).unwrap();
        fs::write(scratch.path("home/token"), "saved\n").unwrap();
        fs::write(scratch.path("moved"), "elsewhere").unwrap();
        let mut command = scratch.pull_command(&hub, "");
        command.envs(["HOME", "USERPROFILE"].map(|name| (name, scratch.path(""))));
        printed(command.envs(variables.iter().copied()).output().unwrap());
        let expected = token.map(|token| format!("Bearer {token}"));
        assert_eq!(hub.state().requests[0].authorization, expected, "{variables:?}");
    }
}

#[test]
fn redirects_may_be_relative_but_not_endless() {
    let hub = mock(&[MODEL]);
    hub.spoil_downloads([redirect("/owner/repo/resolve/main/moved?a=b/c"), redirect(MODEL)]);
    Scratch::new().assert_pulls(&hub, "", MODEL);
    hub.spoil_downloads(vec![redirect(MODEL); 11]);
    assert_refused(Scratch::new().pull(&hub, ""), &["redirects without end"]);
}

#[test]
fn each_address_takes_its_own_proxy() {
    let (scratch, hub, store) = (Scratch::new(), mock(&[MODEL]), mock(&[MODEL]));
    let (particular, general) = (Tunnel::to(&store), Tunnel::to(&store));
    hub.spoil_downloads([redirect(&format!("{}/owner/repo/resolve/main/{MODEL}", store.url))]);
    let mut command = scratch.pull_command(&hub, "");
    command.env("HTTP_PROXY", &particular.url).env("ALL_PROXY", &general.url);
    printed(command.env("NO_PROXY", &hub.url["http://".len()..]).output().unwrap());
    assert_eq!(particular.targets(), [&store.url["http://".len()..]]);
    assert!(general.targets().is_empty());
}

#[test]
fn a_rate_limit_is_waited_out() {
    let limit = |headers: &str| Fault::Status(429, headers.into());
    let hub = mock(&[MODEL]);
    let mut faults = vec![limit(""), Fault::None, Fault::Cut(100)];
    faults.extend(vec![limit("Retry-After: 0\r\n"); 5]);
    hub.state().faults = faults.into();
    Scratch::new().assert_pulls(&hub, "", MODEL);
    assert_eq!(offsets(&hub), [0, 100, 100, 100, 100, 100, 100]);
}
