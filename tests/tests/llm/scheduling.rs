//! Requests from several threads, in one running batch.

use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;

use siskin_llm::{
    Cancel, ErrorKind, Finish, GenerateOptions, Model, Prompt, Sampling, Scheduler,
    SchedulerOptions, Ticket,
};

use crate::support::*;

/// A model whose answers go on for hours, unless they are stopped.
fn endless_model() -> Model {
    builder().context_size(2_000_000).open(tiny("llama").save()).unwrap()
}

fn start(model: &Model, parallel: usize, queue: usize) -> Scheduler {
    Scheduler::new(model, &SchedulerOptions::new().parallel(parallel).queue(queue)).unwrap()
}

fn submit(scheduler: &Scheduler, text: &str, tokens: usize) -> Ticket {
    scheduler.submit(&Prompt::text(text), &greedy(tokens).ignore_eos(true)).unwrap()
}

/// An endless answer that has begun.
fn occupy(scheduler: &Scheduler) -> Ticket {
    let mut ticket = submit(scheduler, "Go on", usize::MAX);
    ticket.next().unwrap().unwrap();
    ticket
}

fn read(ticket: Ticket) -> Answer {
    Answer::of(&ticket.collect::<Result<Vec<_>, _>>().unwrap())
}

#[test]
fn requests_from_many_threads_get_the_answers_of_single_runs() {
    let request = |seed: u64| {
        let options = GenerateOptions::new().max_tokens(5).sampling(Sampling::new().seed(seed));
        (Prompt::text(letters(1 + 18 * seed as usize, seed)), options)
    };
    for recipe in ["llama", "qwen35"] {
        let (model, requests) = (load(recipe), [0, 1, 2, 3, 4].map(request));
        let scheduler = start(&model, 2, 3);
        thread::scope(|scope| {
            for (prompt, options) in &requests {
                scope.spawn(|| {
                    let scheduled = read(scheduler.submit(prompt, options).unwrap());
                    assert_eq!(scheduled.text, answer(&mut model.session(), prompt, options).text);
                });
            }
        });
    }
}

#[test]
fn a_full_queue_refuses_and_dropping_a_ticket_makes_room() {
    let scheduler = start(&endless_model(), 1, 2);
    let running = occupy(&scheduler);
    let [dropped, kept] = ["a", "b"].map(|text| submit(&scheduler, text, 2));
    assert_eq!((scheduler.running(), scheduler.waiting(), scheduler.is_full()), (1, 2, true));
    let refusal = scheduler.submit(&Prompt::text("c"), &greedy(1)).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Busy);

    drop(dropped);
    assert_eq!((scheduler.waiting(), scheduler.is_full()), (1, false));
    drop(running);
    assert_eq!(read(kept).usage.generated_tokens(), 2);
    assert_eq!((scheduler.running(), scheduler.waiting()), (0, 0));
}

#[test]
fn a_request_that_is_cancelled_does_not_wait_for_its_turn() {
    let (scheduler, cancel) = (start(&endless_model(), 1, 2), Cancel::new());
    let (_running, _earlier) = (occupy(&scheduler), submit(&scheduler, "a", 1));
    let waiting = scheduler.submit(&Prompt::text("b"), &greedy(1).cancel(&cancel)).unwrap();
    cancel.cancel();
    assert_eq!(read(waiting).finish, Finish::Cancelled);
    assert_eq!((scheduler.running(), scheduler.waiting()), (1, 1));
}

#[test]
fn an_unread_answer_leaves_the_batch_but_keeps_its_place() {
    let scheduler = start(&load("llama"), 1, 1);
    let unread = submit(&scheduler, "a", 4);
    read(submit(&scheduler, "b", 1));
    let _other = submit(&scheduler, "c", 1);
    assert!(scheduler.is_full());
    assert_eq!(read(unread).usage.generated_tokens(), 4);
}

#[test]
fn a_bad_request_fails_at_once_and_takes_no_place() {
    let model = load("llama");
    let scheduler = start(&model, 1, 0);
    let refusal = scheduler.submit(&Prompt::text(letters(600, 1)), &greedy(1)).unwrap_err();
    assert_eq!((refusal.kind(), scheduler.is_full()), (ErrorKind::PromptTooLong, false));
    assert!(Scheduler::new(&model, &SchedulerOptions::new().parallel(0)).is_err());
}

#[test]
fn a_request_goes_on_from_the_longest_prefix_that_any_has_read() {
    let scheduler = start(&load("llama"), 1, 0);
    let cached = |text: &str| read(submit(&scheduler, text, 1)).usage.cached_tokens();
    let [a, b, c] = ["Hi, aaaaaaaaaaaa", "Hi, bbbbbbbbbbbb", "Hi, cccccccccccc"];
    assert_eq!([a, b, c].map(cached), [0, 5, 5]);
    assert_eq!([b, c, a].map(|text| cached(&format!("{text}!"))), [17; 3]);
    assert_eq!([cached("Hi, d"), cached(a), cached(c), cached("Hi, bbbx")], [5, 16, 16, 8]);
}

/// Records the order in which tickets get their first pieces. It is called on the scheduler's
/// thread, so the order does not depend on when a test gets to look.
struct Announce(usize, mpsc::Sender<usize>);

impl Wake for Announce {
    fn wake(self: Arc<Self>) {
        let _ = self.1.send(self.0);
    }
}

/// Queues prompts of these lengths behind a full batch, frees it, and says which began when.
fn order_of_answers(parallel: usize, lengths: &[usize]) -> Vec<usize> {
    let scheduler = start(&endless_model(), parallel, lengths.len());
    let running = Vec::from_iter((0..parallel).map(|_| occupy(&scheduler)));
    let (sender, order) = mpsc::channel();
    let _tickets = Vec::from_iter(lengths.iter().enumerate().map(|(index, &length)| {
        let mut ticket = submit(&scheduler, &letters(length, index as u64), 1);
        let waker = Waker::from(Arc::new(Announce(index, sender.clone())));
        assert!(matches!(ticket.poll_next(&mut Context::from_waker(&waker)), Poll::Pending));
        ticket
    }));
    drop(running);
    order.iter().take(lengths.len()).collect()
}

#[test]
fn requests_start_in_order_of_arrival() {
    assert_eq!(order_of_answers(1, &[9, 1, 5]), [0, 1, 2]);
}

#[test]
fn a_long_prompt_stalls_no_one() {
    let scheduler = start(&endless_model(), 2, 0);
    let mut long = scheduler.submit(&Prompt::tokens(vec![5; 1_000_000]), &greedy(1)).unwrap();
    assert_eq!(read(submit(&scheduler, "a", 2)).usage.generated_tokens(), 2);
    assert!(long.poll_next(&mut Context::from_waker(Waker::noop())).is_pending());
}

#[test]
fn short_prompts_do_not_starve_a_long_one() {
    // Each of the short prompts, with BOS, fills a pass.
    let order = order_of_answers(2, &[vec![299], vec![63; 20]].concat());
    let place = order.iter().position(|&index| index == 0).unwrap();
    assert!(place < 20, "{order:?}");
}

#[test]
fn a_waker_that_panics_harms_no_request() {
    struct Fault;

    impl Wake for Fault {
        fn wake(self: Arc<Self>) {
            panic!("a fault in a caller's waker");
        }
    }

    let scheduler = start(&endless_model(), 1, 2);
    let _running = occupy(&scheduler);
    let (sender, woken) = mpsc::channel();
    let wakers = [Waker::from(Arc::new(Fault)), Waker::from(Arc::new(Announce(1, sender)))];
    let tickets = wakers.map(|waker| {
        let mut ticket = submit(&scheduler, "a", 2);
        assert!(ticket.poll_next(&mut Context::from_waker(&waker)).is_pending());
        ticket
    });
    // Both are then told at once, the faulty one first.
    drop(scheduler);

    assert_eq!(woken.try_recv(), Ok(1));
    for ticket in tickets {
        assert_eq!(ticket.last().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
    }
}

#[test]
fn dropping_the_scheduler_ends_its_requests() {
    let scheduler = start(&endless_model(), 1, 1);
    let tickets = [occupy(&scheduler), submit(&scheduler, "a", 1)];
    drop(scheduler);
    for ticket in tickets {
        assert_eq!(ticket.last().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
    }
}
