//! Mistakes in graphs and in their use are errors that say what and where.

use siskin_ggml::{Attention, CacheOptions, ErrorKind, Graph, Node, Result, Rope, TensorType};

use crate::{context, fastest};

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(outcome: Result<T>, kind: ErrorKind, words: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?} lacks {words:?}");
}

#[test]
fn the_first_mistake_names_the_operation_the_shapes_and_the_line() {
    let context = fastest();
    let graph = Graph::new(&context);
    let x = graph.input::<f32>("x", (graph.dim("rows"), 3));
    let (wrong, line) = (x + &context.tensor([4], &[0.0f32; 4]).unwrap(), line!());
    graph.output("y", wrong.relu().sum(7).matmul(x).reshape(wrong.size(0)));
    let words = format!("add of (rows, 3) and (4) at {}:{line}:", file!());
    assert_fails(graph.plan(), ErrorKind::InvalidGraph, &words);
}

#[test]
fn each_misuse_is_explained() {
    let context = fastest();
    let matrix = context.tensor([4, 32], &[0.0f32; 128]).unwrap();
    let quantised = context.quantize(&matrix, TensorType::Q8_0).unwrap();
    let options = CacheOptions::new();
    // Each is given (n, 2, 8) floats and (n) indices.
    type Misuse<'a> = &'a dyn for<'g> Fn(Node<'g>, Node<'g>) -> Node<'g>;
    let cases: &[(&str, Misuse<'_>)] = &[
        ("needs f32 where it was given u32", &|_, ids| ids.exp()),
        ("needs u32 where it was given f32", &|x, _| x.rows(x)),
        ("no axis 3", &|x, _| x.sum(3)),
        ("no axis -4", &|x, _| x.softmax(-4)),
        ("min of (n, 2, 8)", &|x, _| x.min(3)),
        ("sort_ascending of (n)", &|_, ids| ids.sort_ascending().0),
        ("l2_norm of (n)", &|_, ids| ids.l2_norm(1e-5)),
        ("do not broadcast", &|x, _| x * x.transpose(0, 1)),
        ("each Dim must stay whole", &|x, _| x.reshape((16, x.size(0)))),
        ("numbers of elements differ", &|x, _| x.sum(0).reshape(15)),
        ("at most 6 axes", &|x, _| x.sum(0).reshape([1, 1, 1, 1, 1, 2, 8])),
        ("each axis once", &|x, _| x.permute(&[0, 1, 1])),
        ("Dim cannot be sliced", &|x, _| x.slice(0, ..1)),
        ("not within 0..8", &|x, _| x.slice(2, 4..=usize::MAX)),
        ("other axes differ", &|x, _| x.graph().concat(&[x, x.slice(2, ..1)], 1)),
        ("nothing to join", &|x, _| x.graph().concat(&[], 0)),
        ("inner sizes differ", &|x, _| x.linear(&matrix)),
        ("inner sizes differ", &|x, _| x.matmul(x)),
        ("scalar cannot be", &|x, _| x.matmul(2.0)),
        ("(experts, outputs, inputs)", &|x, ids| x.expert_linear(&matrix, ids)),
        ("feeds only matrix products", &|x, _| {
            x.graph().constant(&quantised).transpose(0, 1).relu()
        }),
        ("feeds only matrix products", &|x, _| x.graph().constant(&quantised).slice(0, ..1)),
        ("shorter than 9", &|x, _| x.top_k(9).0),
        ("epsilon is NaN", &|x, _| x.rms_norm(f32::NAN)),
        ("cannot rotate 10", &|x, ids| x.rope(ids, &Rope::halves(10))),
        ("1 factors for 4 pairs", &|x, ids| x.rope(ids, &Rope::halves(8).factors(&[1.0]))),
        ("at most 1024 positions", &|x, _| {
            x.rope(x.graph().input::<u32>("at", (x.size(0), 1 << 20)), &Rope::halves(2).axes(&[0]))
        }),
        ("no finite rotation", &|x, ids| x.rope(ids, &Rope::halves(8).linear(0.0))),
        ("2 heads do not divide 1", &|x, _| x.slice(1, ..1).attend(x, x, &Attention::new())),
        ("at least one token", &|x, _| {
            x.attention(x.graph().cache(x, x, &options.clone().window(0)), &Attention::new())
        }),
        ("already lie on the axis (n)", &|x, _| {
            x.graph().positions(x.size(0)).rows(x.graph().positions(5))
        }),
        ("(tokens, channels)", &|x, _| x.causal_conv(&matrix)),
        ("(tokens, value heads)", &|x, _| x.delta_rule(x, x, x, x)),
        ("already an input named `x`", &|x, _| x.graph().input::<f32>("x", 1)),
    ];
    for (words, misuse) in cases {
        let graph = Graph::new(&context);
        let n = graph.dim("n");
        graph.output("y", misuse(graph.input::<f32>("x", (n, 2, 8)), graph.input::<u32>("ids", n)));
        assert_fails(graph.plan(), ErrorKind::InvalidGraph, words);
        assert_fails(graph.plan(), ErrorKind::InvalidGraph, file!());
    }
}

#[test]
fn nodes_and_dims_stay_in_their_graph() {
    let [first, second, third] = [(); 3].map(|()| Graph::new(&fastest()));
    let x = first.input::<f32>("x", first.dim("n"));
    second.output("y", x);
    assert_fails(second.plan(), ErrorKind::InvalidGraph, "a node belongs to another graph");
    let _ = third.input::<f32>("x", x.size(0));
    assert_fails(third.plan(), ErrorKind::InvalidGraph, "a Dim belongs to another graph");
}

#[test]
fn a_plan_checks_what_it_is_given() {
    let graph = Graph::new(&fastest());
    let n = graph.dim("n");
    let (x, ids) = (graph.input::<f32>("x", (n, 3)), graph.input::<u32>("ids", n));
    let (picked, line) = (x.rows(ids), line!());
    graph.output("y", picked);
    let mut plan = graph.plan().unwrap();
    let invalid = ErrorKind::InvalidInput;

    assert_fails(plan.get::<f32>("y"), invalid, "until a run succeeds");
    assert_fails(plan.set("z", &[0.0f32]), invalid, "no input named `z`");
    assert_fails(plan.set("x", &[0u32; 3]), invalid, "holds f32, not u32");
    assert_fails(plan.set("x", &[0.0f32; 4]), invalid, "(n, 3), which 4 values do not fit");
    plan.set("x", &[1.0f32; 6]).unwrap();
    assert_fails(plan.run(), invalid, "`ids` has not been set");
    plan.set("ids", &[0u32]).unwrap();
    assert_fails(plan.run(), invalid, "`ids` has 1 values, but its shape is (n) with n = 2");
    plan.set("ids", &[0u32, 2]).unwrap();
    assert_fails(plan.run(), invalid, &format!("rows at {}:{line}:", file!()));
    plan.set("ids", &[0u32, 1]).unwrap();
    assert_fails(plan.pass().temporary(2).run(), invalid, "no token axis");
    plan.run().unwrap();
    assert_fails(plan.get::<u32>("y"), invalid, "holds f32, not u32");
}

#[test]
fn sequences_must_add_up_to_the_token_axis() {
    let graph = Graph::new(&fastest());
    graph.output("y", graph.positions(4));
    let mut plan = graph.plan().unwrap();
    assert_fails(
        plan.pass().temporary(3).run(),
        ErrorKind::InvalidInput,
        "3 tokens, but the inputs have 4",
    );
    assert_fails(
        plan.pass().temporary(usize::MAX).temporary(5).run(),
        ErrorKind::OutOfMemory,
        "overflows",
    );
}

#[test]
fn sizes_that_cannot_exist_are_errors_and_do_no_lasting_harm() {
    let graph = Graph::new(&fastest());
    let _ = graph.input::<f32>("x", (usize::MAX / 2, 3));
    assert_fails(graph.plan(), ErrorKind::OutOfMemory, "overflows");

    // An empty product has a result of any size.
    let graph = Graph::new(&fastest());
    let x = graph.input::<f32>("x", (graph.dim("n"), 0));
    graph.output("y", x.matmul(x.transpose(0, 1)));
    let mut plan = graph.plan().unwrap();
    plan.set::<f32>("x", &[]).unwrap();
    assert_fails(plan.run(), ErrorKind::InvalidInput, "do not decide the size of `n`");
    plan.set_dim("n", usize::MAX / 4).unwrap();
    assert_fails(plan.run(), ErrorKind::OutOfMemory, "overflows");
    if cfg!(target_pointer_width = "64") {
        plan.set_dim("n", 1 << 29).unwrap();
        assert_fails(plan.run(), ErrorKind::OutOfMemory, "cannot allocate");
    }
    plan.set_dim("n", 2).unwrap();
    plan.run().unwrap();
    assert_eq!(plan.get::<f32>("y").unwrap(), [0.0; 4]);
}

#[test]
fn an_empty_value_costs_nothing_however_long_its_other_axes() {
    let (context, long) = (context("portable", 1), usize::MAX / 16);
    let graph = Graph::new(&context);
    let (x, none) = (graph.full((long, 0), 1.0), graph.full(0, 0.0).to_u32());
    graph.output("picked", x.pick(x.to_u32()));
    graph.output("replaced", x.set_rows(none, x.rows(none)));
    let weights = context.tensor::<f32>([0, long], &[]).unwrap();
    graph.output("convolved", graph.full((3, 0), 1.0).causal_conv(&weights));
    let mut plan = graph.plan().unwrap();
    plan.run().unwrap();
    let shapes = ["picked", "replaced", "convolved"].map(|name| plan.shape(name).unwrap());
    assert_eq!(shapes, [[long, 0], [long, 0], [3, 0]]);
}

#[test]
#[cfg(target_pointer_width = "64")]
fn a_picture_that_cannot_exist_is_planned_without_memory_for_each_place() {
    let (context, side) = (context("portable", 1), 1 << 19);
    let weights = context.tensor([64, 64, 3, 3], &[0.0f32; 64 * 64 * 9]).unwrap();
    let graph = Graph::new(&context);
    let x = graph.input::<f32>("x", (side, side, 64));
    graph.output("y", x.conv(&weights, &siskin_ggml::Window::new([3, 3]).padding([1, 1])));
    assert_eq!(graph.plan().unwrap().arena_bytes(), side * side * 64 * 4);
}
