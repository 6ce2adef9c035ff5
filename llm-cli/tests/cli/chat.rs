//! `chat`, through a pipe and through a pseudo-terminal.

use crate::program::{Ending, Setup};

const CHAT: &str = "chat -m tiny.gguf -t 1 -n 8";

fn greedy(setup: &Setup, flags: &str, input: &str) -> Ending {
    setup.pipe(input, &format!("{CHAT} --temp 0 {flags}"))
}

fn answers(ending: &Ending) -> Vec<&str> {
    ending.stdout().lines().collect()
}

/// What `run` answers to a prompt.
fn expected(setup: &Setup, flags: &str, prompt: &str) -> String {
    let line = format!("run -m tiny.gguf -t 1 -n 8 --temp 0 {flags} -p");
    setup.call(&line, &[prompt]).stdout().trim_end().into()
}

/// The number after `label` in each summary.
fn figures(text: &str, label: &str) -> Vec<usize> {
    let rests = text.split(label).skip(1);
    rests.map(|rest| rest.split_whitespace().next().unwrap().parse().unwrap()).collect()
}

#[test]
fn a_turn_sees_the_earlier_ones_and_reads_only_its_own_tokens() {
    let setup = Setup::new();
    let ending = greedy(&setup, "", "\u{feff}One\r\n\r\nTwo\r\n/exit\r\nThree\r\n");
    let [first, second] = answers(&ending)[..] else { panic!("{}", ending.stdout()) };
    let turn = |text| format!("<|im_start|>user\n{text}<|im_end|>\n<|im_start|>assistant\n");
    let spelled = format!("{}{first}<|im_end|>\n{}", turn("One"), turn("Two"));
    assert_eq!(first, expected(&setup, "", "One"));
    assert_eq!(second, expected(&setup, "--raw", &spelled));
    // In the place of BOS: the answer's last token, the end of its turn and a newline.
    let read = figures(ending.stderr(), "tokens read:");
    assert_eq!(read[1], read[0] + 2);
}

#[test]
fn clear_keeps_the_system_prompt() {
    let setup = Setup::new();
    let ending = greedy(&setup, "--system-prompt S", "One\n/clear\nTwo\n");
    assert_eq!(answers(&ending)[1], expected(&setup, "--system-prompt S", "Two"));
}

#[test]
fn regen_replaces_the_answer_and_a_seed_repeats_it_all() {
    let (setup, line) = (Setup::new(), format!("{CHAT} --seed 1 --temp 3"));
    let [ending, again] = [(); 2].map(|()| setup.pipe("One\n/regen\n", &line));
    assert_ne!(answers(&ending)[0], answers(&ending)[1]);
    assert_eq!(answers(&ending), answers(&again));
    let held = figures(ending.stderr(), "context:");
    assert_eq!(held[0], held[1]);
}

#[test]
fn files_and_continued_lines_make_one_message() {
    let setup = Setup::new();
    setup.write("my notes.txt", "\u{feff}a\r\nb\r\n");
    let ending = greedy(&setup, "", "/read 'my notes.txt'\n/usr/bin\\\n/exit\n");
    assert_eq!(answers(&ending), [expected(&setup, "", "a\nb\n\n/usr/bin\n/exit")]);
}

#[test]
fn a_refused_line_costs_the_conversation_nothing() {
    let setup = Setup::new();
    setup.write("long.txt", "x".repeat(200));
    let refused = [
        ("/regen", "no answer"),
        ("/bye", "/bye is not a command"),
        ("/clear all", "takes nothing"),
        ("/read", "name of a file"),
        ("/read absent.txt", "absent.txt"),
        ("/read .", "not a file"),
        ("/read long.txt", "the context holds 128"),
        (&"x".repeat(200), "the context holds 128"),
    ];
    let lines = refused.map(|(line, _)| line);
    let input = format!("{}\nOne\n{}\nTwo\n", lines[0], lines[1..].join("\n"));
    let ending = greedy(&setup, "-q -c 128", &input);
    assert_eq!(ending.0.status.code(), Some(1));
    assert_eq!(ending.0.stdout, greedy(&setup, "-c 128", "One\nTwo\n").stdout().as_bytes());
    assert_eq!(ending.stderr().lines().count(), refused.len() + 1);
    for (message, (_, cause)) in ending.stderr().lines().zip(refused) {
        assert!(message.starts_with("error: ") && message.contains(cause), "{message}");
    }
}

#[test]
fn a_full_context_drops_the_oldest_turns_and_keeps_the_system_prompt() {
    let setup = Setup::new();
    let ending = greedy(&setup, "-c 80 --system-prompt S", "One\nTwo\nThree\n");
    assert!(ending.stderr().contains("the oldest 4 messages were dropped"), "{}", ending.stderr());
    assert_eq!(answers(&ending)[2], expected(&setup, "--system-prompt S", "Three"));
}

#[test]
fn an_answer_that_fills_the_context_goes_on_while_turns_can_be_dropped() {
    let setup = Setup::new();
    let ending = setup.pipe("One\nTwo\n", "chat -m tiny.gguf -t 1 --temp 0 -n 50 -c 140");
    assert_eq!(answers(&ending).iter().map(|answer| answer.len()).collect::<Vec<_>>(), [50, 50]);
    assert!(ending.stderr().contains("the oldest 2 messages were dropped"), "{}", ending.stderr());

    let alone = setup.pipe("One\nTwo\n", "chat -m tiny.gguf -t 1 --temp 0 -c 40");
    assert_eq!(answers(&alone).len(), 2);
    assert_eq!(alone.stderr().matches("this turn fills the context of 40").count(), 2);
}

#[test]
fn what_would_fail_every_message_fails_at_the_start() {
    let bare = Setup::with(|model| model.without("tokenizer.chat_template"));
    bare.call(CHAT, &[]).fails(1, &["tiny.gguf", "no chat template"]);
    let instructions = ["-c", "30", "--system-prompt", &"x".repeat(30)];
    Setup::new().call(CHAT, &instructions).fails(1, &["the context holds 30"]);
}

/// Elsewhere, opening a pseudo-terminal does not make it the one that sends signals.
#[cfg(target_os = "linux")]
mod terminal {
    use std::process::Stdio;

    use rexpect::session::{PtySession, spawn_command};

    use super::*;

    const UP: &str = "\x1b[A";
    const LEFT: &str = "\x1b[D";

    struct Terminal(PtySession);

    impl Terminal {
        fn open(setup: &Setup, line: &str) -> Self {
            let mut command = setup.command(line, &["--temp", "0"]);
            command.env("TERM", "xterm").env("NO_COLOR", "1");
            command.stdin(Stdio::inherit()).stdout(Stdio::inherit()).stderr(Stdio::inherit());
            let mut terminal = Self(spawn_command(command, Some(600_000)).unwrap());
            terminal.until_prompt();
            terminal
        }

        fn press(&mut self, keys: &str) {
            self.0.send(keys).unwrap();
            self.0.flush().unwrap();
        }

        /// All that appears until the editor asks for pastes to be marked, as it does on starting.
        fn until_prompt(&mut self) -> String {
            self.0.exp_string("\x1b[?2004h").unwrap()
        }

        fn enter(&mut self, keys: &str) -> String {
            self.press(&format!("{keys}\r"));
            self.until_prompt()
        }

        fn leave(mut self) {
            self.press("\x04");
            self.0.exp_eof().unwrap();
            let status = self.0.process().wait().unwrap();
            assert!(matches!(status, rexpect::process::WaitStatus::Exited(_, 0)), "{status:?}");
        }
    }

    #[test]
    fn lines_are_edited_pasted_completed_and_recalled() {
        let (setup, line) = (Setup::new(), format!("{CHAT} --history typed"));
        let mut terminal = Terminal::open(&setup, &line);
        assert!(terminal.enter("/he\t").contains("/read FILE"));
        assert!(terminal.enter("/nonsense").contains("error: /nonsense is not a command"));
        assert!(terminal.enter(&format!("Oe{LEFT}n")).contains(&expected(&setup, "", "One")));
        terminal.enter("/regen\r/clear");
        assert!(terminal.until_prompt().contains("afresh"), "a line typed ahead is kept");
        let pasted = expected(&setup, "", "/exit\nand more");
        assert!(terminal.enter("\x1b[200~/exit\rand more\x1b[201~").contains(&pasted));
        terminal.leave();

        let mut terminal = Terminal::open(&setup, &line);
        assert!(terminal.enter(UP).contains(&pasted));
        terminal.leave();
    }

    #[test]
    fn ctrl_c_stops_an_answer_or_a_line_and_never_the_chat() {
        let setup = Setup::new();
        let mut terminal = Terminal::open(&setup, "chat -m tiny.gguf -t 1 -c 10000000");
        terminal.press("One\r");
        terminal.0.exp_string(&expected(&setup, "", "One")).unwrap();
        terminal.press("\x03");
        assert!(terminal.until_prompt().contains("Stopped."));

        terminal.press("unsent\x03");
        assert!(terminal.until_prompt().contains("Ctrl-D"));
        terminal.enter("/clear");
        terminal.press("Two\r");
        terminal.0.exp_string(&expected(&setup, "", "Two")).unwrap();
        terminal.press("\x03");
        terminal.until_prompt();
        terminal.leave();
    }
}
