//! The limits on the memory of the KV cache and of experts.

use siskin_llm::{ErrorKind, Finish, Prompt, Scheduler, SchedulerOptions};
use siskin_tests::byte_tokens;

use crate::support::*;

#[test]
fn a_prompt_that_could_never_fit_is_refused_with_both_sizes() {
    let model = with_room_for(128, builder(), "llama");
    assert_eq!((model.token_limit(), model.context_size()), (128, 512));
    let scheduler = Scheduler::new(&model, &SchedulerOptions::new()).unwrap();
    let refusal = scheduler.submit(&Prompt::text(letters(255, 1)), &greedy(1)).unwrap_err();
    let (message, budget) = (refusal.to_string(), model.cache_stats().budget_bytes() >> 10);
    assert_eq!(refusal.kind(), ErrorKind::PromptTooLong);
    assert!(
        [budget, 2 * budget].iter().all(|it| message.contains(&format!(" {it}.0 KiB"))),
        "{message}"
    );

    let refusal = builder().cache_memory(100).open(tiny("llama").save()).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::InvalidInput);
}

#[test]
fn an_answer_ends_when_it_fills_the_budget() {
    for recipe in KINDS_OF_MEMORY {
        let model = with_room_for(128, builder().share_prefixes(true), recipe);
        let (prompt, options) = (Prompt::text(letters(100, 1)), greedy(1000).ignore_eos(true));
        let Answer { finish, usage, .. } = answer(&mut model.session(), &prompt, &options);
        let tokens = usage.prompt_tokens() + usage.generated_tokens();
        assert_eq!((finish, tokens), (Finish::ContextFull, model.token_limit()), "{recipe}");
    }
}

#[test]
fn the_least_recently_used_prefix_is_evicted_first() {
    let model = with_room_for(4 * 64, builder().share_prefixes(true), "llama");
    let is_cached = |seed| {
        let reply = answer(&mut model.session(), &Prompt::text(letters(40, seed)), &greedy(1));
        reply.usage.cached_tokens() == 40
    };
    assert_eq!([1, 2, 3, 1].map(is_cached), [false, false, false, true]);
    assert_eq!([4, 5].map(is_cached), [false; 2]);
    assert_eq!([1, 2].map(is_cached), [true, false]);
    assert!(model.cache_stats().evictions() > 0);
}

#[test]
fn jobs_that_do_not_fit_together_take_turns() {
    let prompts = [1, 2, 3].map(|seed| Prompt::text(letters(50, seed)));
    let options = greedy(90).ignore_eos(true);
    for (recipe, shares) in [("llama", false), ("llama", true), ("gemma4", true), ("qwen35", true)]
    {
        let model = with_room_for(192, builder().share_prefixes(shares), recipe);
        for (reply, prompt) in answer_together(&model, &prompts, &options).iter().zip(&prompts) {
            let fresh = answer(&mut load(recipe).session(), prompt, &options);
            assert_eq!(reply.text, fresh.text, "{recipe}");
            assert!(reply.usage.cached_tokens() < 5, "{recipe}: {reply:?}");
        }
        assert!(model.cache_stats().preemptions() > 0, "{recipe}");
    }
}

#[test]
fn a_session_that_finds_the_memory_taken_fails_and_can_try_again() {
    let model = with_room_for(128, builder(), "llama");
    let (tokens, [mut first, mut second]) =
        (byte_tokens(&letters(99, 1)), [(); 2].map(|()| model.session()));
    let expected = first.eval(&tokens, 1).unwrap().row(0).to_vec();
    assert_eq!(second.eval(&tokens, 1).unwrap_err().kind(), ErrorKind::OutOfMemory);
    first.eval(&tokens[..3], 1).unwrap();
    drop(first);
    assert_close(second.eval(&tokens, 1).unwrap().row(0), &expected, "the second try");
}

#[test]
fn experts_that_stay_in_the_file_give_the_same_logits() {
    let tokens = byte_tokens(&letters(70, 1));
    let expected = all_logits(&load("qwen3moe"), &tokens);
    let released = [0, 40 << 10, u64::MAX].map(|budget| {
        let model = builder().expert_memory(budget).open(tiny("qwen3moe").save()).unwrap();
        assert_close(&all_logits(&model, &tokens), &expected, "the first pass");
        let released = model.release_memory();
        assert_close(&all_logits(&model, &tokens), &expected, "after a release");
        released
    });
    assert!(released[0] <= released[1] && released[1] < released[2], "{released:?}");
}

#[test]
fn a_group_of_models_keeps_to_one_budget() {
    let group = siskin_llm::CacheGroup::new();
    let models = [(); 2]
        .map(|()| with_room_for(256, builder().share_prefixes(true).cache_group(&group), "llama"));
    for (turn, model) in (0..4).zip(models.iter().cycle()) {
        answer(&mut model.session(), &Prompt::text(letters(200, turn)), &greedy(2));
        let used = models.each_ref().map(|it| it.cache_stats().used_bytes());
        assert!(
            used[0] + used[1] <= model.cache_stats().budget_bytes()
                && model.cache_stats().prefixes() > 0
        );
    }
}
