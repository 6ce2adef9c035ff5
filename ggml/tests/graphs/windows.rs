//! Convolution, pooling, padding and interpolation.

use siskin_ggml::{Context, Graph, Interpolation, Node, Padding, Plan, Window};

use crate::reference::{Array, Number};
use crate::{every_tier, fastest, noise};

/// Runs a function of an input whose first axis is a `Dim`.
fn run(context: &Context, shape: &[usize], values: &[f32], build: impl Fn(Node) -> Node) -> Plan {
    let graph = Graph::new(context);
    let sizes =
        [graph.dim("batch").into()].into_iter().chain(shape[1..].iter().map(|&it| it.into()));
    graph.output("y", build(graph.input::<f32>("x", Vec::<siskin_ggml::Size>::from_iter(sizes))));
    let mut plan = graph.plan().unwrap();
    plan.set("x", values).unwrap();
    plan.run().unwrap();
    plan
}

fn random(seed: u64, shape: &[usize]) -> (Vec<f32>, Array) {
    let values = noise(seed, shape.iter().product());
    let array = Array::new(shape, &values);
    (values, array)
}

/// A window over a height and a width. Over one axis, all that is said of the height is 1 or 0.
struct Case {
    axes: usize,
    len: [usize; 2],
    size: [usize; 2],
    stride: [usize; 2],
    dilation: [usize; 2],
    before: [usize; 2],
    after: [usize; 2],
}

impl Case {
    fn new(rng: &mut fastrand::Rng) -> Self {
        let axes = rng.usize(1..=2);
        let mut draw = |least, most| {
            [if axes == 2 { rng.usize(least..=most) } else { least }, rng.usize(least..=most)]
        };
        let (size, stride, dilation) = (draw(1, 4), draw(1, 3), draw(1, 2));
        let [before, after] =
            [(); 2].map(|()| draw(0, 1)).map(|it| [0, 1].map(|axis| it[axis].min(size[axis] / 2)));
        let spare = draw(0, 6);
        let len = [0, 1].map(|axis| (size[axis] - 1) * dilation[axis] + 1 + spare[axis]);
        Self { axes, len, size, stride, dilation, before, after }
    }

    fn own<'a>(&self, pair: &'a [usize; 2]) -> &'a [usize] {
        &pair[2 - self.axes..]
    }

    fn window(&self) -> Window {
        let window = Window::new(self.own(&self.size)).stride(self.own(&self.stride));
        window
            .dilation(self.own(&self.dilation))
            .uneven_padding(self.own(&self.before), self.own(&self.after))
    }

    fn shape(&self, first: usize, pair: [usize; 2], last: usize) -> Vec<usize> {
        [&[first], self.own(&pair), &[last]].concat()
    }

    fn span(&self, axis: usize) -> isize {
        ((self.size[axis] - 1) * self.dilation[axis] + 1) as isize
            - (self.before[axis] + self.after[axis]) as isize
    }

    fn places(&self) -> [usize; 2] {
        [0, 1].map(|axis| {
            (self.len[axis] as isize - self.span(axis)) as usize / self.stride[axis] + 1
        })
    }

    /// Each tap at a place, and what it reads unless that is before the start.
    fn taps(&self, place: [usize; 2]) -> impl Iterator<Item = ([usize; 2], Option<[usize; 2]>)> {
        (0..self.size[0] * self.size[1]).map(move |index| {
            let tap = [index / self.size[1], index % self.size[1]];
            let [y, x] = [0, 1].map(|axis| {
                (place[axis] * self.stride[axis] + tap[axis] * self.dilation[axis])
                    .checked_sub(self.before[axis])
            });
            (tap, y.zip(x).map(Into::into))
        })
    }

    fn inside(&self, place: [usize; 2]) -> impl Iterator<Item = ([usize; 2], [usize; 2])> {
        let inside = self.taps(place).filter_map(|(tap, at)| Some((tap, at?)));
        inside.filter(|(_, at)| at[0] < self.len[0] && at[1] < self.len[1])
    }
}

/// The least that takes Winograd's method, with half a tile at two edges.
const WINOGRAD: Case = Case {
    axes: 2,
    len: [8, 15],
    size: [3, 3],
    stride: [1, 1],
    dilation: [1, 1],
    before: [0, 1],
    after: [1, 1],
};

/// Groups, with the inputs and the outputs of each.
const GROUPS: [[usize; 3]; 6] =
    [[1, 3, 20], [1, 17, 2], [3, 2, 5], [19, 1, 1], [2, 1, 3], [1, 1, 1]];

#[test]
fn convolutions_match_their_sums() {
    for (context, seed) in every_tier().iter().flat_map(|it| (0..25).map(move |seed| (it, seed))) {
        let (case, [groups, inputs, outputs]) = match seed {
            24 => (WINOGRAD, [1, 64, 65]),
            _ => (Case::new(&mut fastrand::Rng::with_seed(seed)), GROUPS[seed as usize % 6]),
        };
        let ([height, width], [down, across]) = (case.len, case.places());
        let (values, x) = random(seed, &[2, height, width, groups * inputs]);
        let (kernel, w) = random(seed + 1, &[groups * outputs, inputs, case.size[0], case.size[1]]);
        let kernel = context
            .tensor([&[groups * outputs, inputs], case.own(&case.size)].concat(), &kernel)
            .unwrap();
        let (bias, b) = random(seed + 2, &[groups * outputs]);
        let bias = context.tensor([groups * outputs], &bias).unwrap();

        let expected = Array::from_fn(&[2, down, across, groups * outputs], |at| {
            let terms = case.inside([at[1], at[2]]).flat_map(|(tap, [y, column])| {
                let (x, w, first) = (&x, &w, at[3] / outputs * inputs);
                (0..inputs).map(move |i| {
                    x.at(&[at[0], y, column, first + i]) * w.at(&[at[3], i, tap[0], tap[1]])
                })
            });
            (Number::sum(terms) + b.at(&at[3..])).max(0.into())
        });
        let plan = run(context, &case.shape(2, case.len, groups * inputs), &values, |x| {
            (x.conv(&kernel, &case.window().groups(groups)) + &bias).relu()
        });
        expected.reshape(&case.shape(2, case.places(), groups * outputs)).check(&plan, "y");
    }
}

#[test]
fn transposed_convolutions_spread_each_input() {
    for (context, seed) in every_tier().iter().flat_map(|it| (0..24).map(move |seed| (it, seed))) {
        let (case, [groups, inputs, outputs]) =
            (Case::new(&mut fastrand::Rng::with_seed(seed)), GROUPS[seed as usize % 6]);
        let ([height, width], extra) = (case.len, case.stride.map(|stride| stride / 2));
        let len = [0, 1].map(|axis| {
            (((case.len[axis] - 1) * case.stride[axis] + extra[axis]) as isize + case.span(axis))
                as usize
        });
        let (values, x) = random(seed, &[2, height, width, groups * inputs]);
        let (kernel, w) = random(seed + 1, &[groups * inputs, outputs, case.size[0], case.size[1]]);
        let kernel = context
            .tensor([&[groups * inputs, outputs], case.own(&case.size)].concat(), &kernel)
            .unwrap();

        let expected = Array::from_fn(&[2, len[0], len[1], groups * outputs], |at| {
            let mut terms = Vec::new();
            for [y, column] in (0..height * width).map(|index| [index / width, index % width]) {
                for (tap, _) in case.taps([y, column]).filter(|it| it.1 == Some([at[1], at[2]])) {
                    let channels = (0..inputs).map(|i| at[3] / outputs * inputs + i);
                    terms.extend(channels.map(|i| {
                        x.at(&[at[0], y, column, i]) * w.at(&[i, at[3] % outputs, tap[0], tap[1]])
                    }));
                }
            }
            Number::sum(terms)
        });
        let window = case.window().groups(groups).output_padding(case.own(&extra));
        let plan = run(context, &case.shape(2, case.len, groups * inputs), &values, |x| {
            x.conv_transpose(&kernel, &window)
        });
        expected.reshape(&case.shape(2, len, groups * outputs)).check(&plan, "y");
    }
}

#[test]
fn pools_and_patches_read_their_windows() {
    for (context, seed) in every_tier().iter().flat_map(|it| (0..12).map(move |seed| (it, seed))) {
        let (case, channels) =
            (Case::new(&mut fastrand::Rng::with_seed(seed)), [1, 3, 21][seed as usize % 3]);
        let (values, x) = random(seed, &[2, case.len[0], case.len[1], channels]);
        let ([down, across], taps) = (case.places(), case.size[0] * case.size[1]);
        let check = |build: fn(Node<'_>, Window) -> Node<'_>,
                     width: usize,
                     expected: &dyn Fn(&[usize]) -> Number| {
            let plan = run(context, &case.shape(2, case.len, channels), &values, |x| {
                build(x, case.window())
            });
            let expected = Array::from_fn(&[2, down, across, width], expected);
            expected.reshape(&case.shape(2, case.places(), width)).check(&plan, "y");
        };
        let under = |at: &[usize]| {
            Vec::from_iter(case.inside([at[1], at[2]]).map(|(tap, [y, column])| {
                (tap[0] * case.size[1] + tap[1], x.at(&[at[0], y, column, at[3] % channels]))
            }))
        };
        check(|x, it| x.max_pool(&it), channels, &|at| {
            under(at).iter().map(|it| it.1).reduce(Number::max).unwrap()
        });
        check(|x, it| x.mean_pool(&it), channels, &|at| {
            Number::sum(under(at).iter().map(|it| it.1 / (taps as f64).into())).blurred(1e-7)
        });
        check(|x, it| x.patches(&it), taps * channels, &|at| {
            under(at).iter().find(|it| it.0 == at[3] / channels).map_or(0.into(), |it| it.1)
        });
    }
}

#[test]
fn an_axis_is_padded_repeated_rolled_and_flipped() {
    type Rearrange = fn(Node<'_>, isize) -> Node<'_>;
    let cases: [(Rearrange, Vec<usize>); 9] = [
        (|x, axis| x.pad(axis, [2, 1], Padding::Edge), vec![0, 0, 0, 1, 2, 3, 3]),
        (|x, axis| x.pad(axis, [2, 5], Padding::Reflect), vec![2, 1, 0, 1, 2, 3, 2, 1, 0, 1, 2]),
        (|x, axis| x.pad(axis, [1, 2], Padding::Wrap), vec![3, 0, 1, 2, 3, 0, 1]),
        (|x, axis| x.pad(axis, [20, 0], Padding::Edge), [vec![0; 21], vec![1, 2, 3]].concat()),
        (|x, axis| x.repeat(axis, 2), vec![0, 1, 2, 3, 0, 1, 2, 3]),
        (|x, axis| x.repeat(axis, 20), [0, 1, 2, 3].repeat(20)),
        (|x, axis| x.roll(axis, -5), vec![1, 2, 3, 0]),
        (|x, axis| x.flip(axis), vec![3, 2, 1, 0]),
        (|x, axis| x.resize(axis, 7, Interpolation::Nearest), vec![0, 0, 1, 1, 2, 2, 3]),
    ];
    let (context, shape) = (fastest(), [2, 4, 4, 4]);
    let (values, x) = random(0, &shape);
    for axis in 1..4 {
        for (build, order) in &cases {
            x.pick(axis, order)
                .check(&run(&context, &shape, &values, |x| build(x, axis as isize)), "y");
        }
        let sevens = x.pick(axis, &[0]).map(|_| 7.into());
        let plan = run(&context, &shape, &values, |x| {
            x.pad(axis as isize, [1, 2], Padding::Constant(7.0))
        });
        sevens.concat(&x, axis).concat(&sevens, axis).concat(&sevens, axis).check(&plan, "y");
    }
}

/// `interpolations.txt` holds PyTorch's answers in f64, for the values `cos(i²)`.
#[test]
fn interpolation_is_pytorchs() {
    use Interpolation::*;
    let all = [Linear, LinearAligned, LinearAntialiased, Cubic, CubicAligned, CubicAntialiased];
    for (context, line) in every_tier()
        .iter()
        .flat_map(|it| include_str!("interpolations.txt").lines().map(move |line| (it, line)))
    {
        let words = Vec::from_iter(line.split(' '));
        let kind = all.into_iter().find(|it| format!("{it:?}") == words[0]).unwrap();
        let (old, expected) = (words[1].parse::<usize>().unwrap(), &words[2..]);
        for channels in [1, 9] {
            let values = Vec::from_iter(
                (0..old * channels).map(|at| ((at / channels).pow(2) as f64).cos() as f32),
            );
            let plan =
                run(context, &[1, old, channels], &values, |x| x.resize(1, expected.len(), kind));
            let number =
                |at: &[usize]| Number::from(expected[at[1]].parse::<f64>().unwrap()).blurred(1e-6);
            Array::from_fn(&[1, expected.len(), channels], number).check(&plan, "y");
        }
    }
}

#[test]
fn a_window_that_does_not_fit_is_a_mistake() {
    let context = fastest();
    let weights = context.tensor([4, 3, 3], &[0.0f32; 36]).unwrap();
    let three = || Window::new([3]);
    let cases = [
        (Window::new([2]), "two axes, and then [2]"),
        (Window::new([3, 3]), "must be fixed"),
        (three().stride([0]), "is 0"),
        (three().stride([1, 1]), "differ in length"),
        (three().dilation([4]), "larger than the padded input"),
        (three().padding([usize::MAX]), "too large"),
        (three().groups(0), "do not divide"),
        (three().groups(3), "do not divide"),
        (three().output_padding([1]), "only a transposed"),
    ];
    for (window, cause) in cases {
        let graph = Graph::new(&context);
        graph.output(
            "y",
            graph.input::<f32>("x", (graph.dim("batch"), 8, 3)).conv(&weights, &window),
        );
        let error = graph.plan().unwrap_err().to_string();
        assert!(error.starts_with("conv of") && error.contains(cause), "{error}");
    }
    let graph = Graph::new(&context);
    graph.output("y", graph.input::<f32>("x", 8).repeat(0, usize::MAX));
    assert!(graph.plan().unwrap_err().to_string().contains("too large"));
}
