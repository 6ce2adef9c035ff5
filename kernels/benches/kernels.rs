//! One thread of each tier's kernels. Products and attention count multiply-adds as elements.
//!
//! `cargo bench -p siskin-kernel-benches -- avx2/product/Q4_0`

#![allow(missing_docs)]

use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use fastrand::Rng;
use siskin_kernel_tests::{Guarded, Matrix, random_blocks, random_values, tiers};
use siskin_kernels::{
    AttentionOutput, Binary, Format, Head, InOut, Inputs, Operand, PAGE_TOKENS, PANEL_ROWS,
    Precision, Queries, Rows, SCRATCH_BYTES, Unary,
};

fn measure(
    criterion: &mut Criterion,
    (tier, name): (&str, &str),
    elements: usize,
    mut work: impl FnMut(),
) {
    let mut group = criterion.benchmark_group(tier);
    group
        .throughput(Throughput::Elements(elements as u64))
        .bench_function(name, |bencher| bencher.iter(&mut work));
}

fn products(criterion: &mut Criterion) {
    let (rows, columns, mut random) = (128, 2048, Rng::with_seed(1));
    let mut scratch = Guarded::filled(0, SCRATCH_BYTES);
    let (values, tiers) = (random_values(&mut random, 512 * columns, 1.0), tiers());
    for &format in Format::ALL {
        let file = random_blocks(&mut random, format, columns).repeat(rows);
        let matrix = Matrix::pack(format, columns, &file);
        let mut panel = Guarded::filled(0, matrix.panels().panel_bytes());
        measure(criterion, ("pack", format.name()), PANEL_ROWS * columns, || {
            format.pack_panel(columns, &file[..file.len() / rows * PANEL_ROWS], &mut panel);
        });
        for (name, tier) in &tiers {
            for tokens in [1, 4, 128, 512] {
                let form = tier.products.input_form(format, columns, tokens);
                let mut prepared = Guarded::filled(0, form.bytes(tokens, columns).unwrap());
                let mut prepare = || {
                    tier.products.prepare(
                        form,
                        Rows::new(&values, tokens, columns, columns),
                        &mut prepared,
                    )
                };
                prepare();
                if tokens == 512 {
                    measure(
                        criterion,
                        (name, &format!("prepare/{format:?}")),
                        values.len(),
                        prepare,
                    );
                }
                let (inputs, mut out) = (
                    Inputs { form, tokens, bytes: &prepared },
                    Guarded::filled(0.0, tokens * rows),
                );
                measure(
                    criterion,
                    (name, &format!("product/{format:?}/{tokens}")),
                    tokens * rows * columns,
                    || {
                        tier.products.multiply(matrix.panels(), inputs, &mut out, &mut scratch);
                    },
                );
            }
        }
    }
}

fn attention(criterion: &mut Criterion) {
    for (label, precision) in
        [("", Precision::Half), ("q8_0/", Precision::Byte), ("q4_0/", Precision::Nibble)]
    {
        attention_with(criterion, label, Head::new(64, precision));
    }
}

fn attention_with(criterion: &mut Criterion, label: &str, head: Head) {
    let context = 1024;
    let values = random_values(&mut Rng::with_seed(2), context * head.size, 1.0);
    let rows: Vec<&[f32]> = values.chunks(head.size).collect();
    let mut scratch = Guarded::filled(0, SCRATCH_BYTES);
    for (name, tier) in tiers() {
        let mut pages: Vec<_> =
            (0..context / PAGE_TOKENS).map(|_| Guarded::filled(0, head.page_bytes())).collect();
        for (at, row) in rows.iter().enumerate() {
            tier.attention.store(head, &mut pages[at / PAGE_TOKENS], at % PAGE_TOKENS, row, row);
        }
        for (count, rounded) in [(1, ""), (3, ""), (4, ""), (96, ""), (96, "/rounded")] {
            let queries = Queries {
                rows: &rows[..count],
                visible: &vec![0..context; count],
                scale: 0.125,
                next_page: None,
                cap: None,
            };
            let (mut means, mut log_weights) = (vec![0.0; count * head.size], vec![0.0; count]);
            measure(
                criterion,
                (name, &format!("attention/{label}{count}{rounded}")),
                2 * count * values.len(),
                || {
                    let out = AttentionOutput { values: &mut means, log_weights: &mut log_weights };
                    let (kernels, pages) = (tier.attention, &|page: usize| &pages[page][..]);
                    match rounded {
                        "" => kernels.attend(head, queries, pages, out, &mut scratch),
                        _ => kernels.attend_rounded(head, queries, pages, out, &mut scratch),
                    }
                },
            );
        }
    }
}

fn vectors(criterion: &mut Criterion) {
    let input = Guarded::new(&random_values(&mut Rng::with_seed(3), 2048, 4.0));
    let mut out = Guarded::new(&input);
    for (name, tier) in tiers() {
        let mut each = |label: &str, kernel: &dyn Fn(InOut<'_>)| {
            measure(criterion, (name, label), input.len(), || kernel(InOut::new(&input, &mut out)));
        };
        for op in [
            Unary::Relu,
            Unary::Exp,
            Unary::Log,
            Unary::Tanh,
            Unary::Silu,
            Unary::GeluTanh,
            Unary::GeluErf,
            Unary::Sin,
        ] {
            each(&format!("vector/{op:?}"), &|values| tier.vectors.unary(op, values));
        }
        each("vector/Add", &|values| {
            tier.vectors.binary(Binary::Add, values, Operand::Each(&input))
        });
        each("vector/Softmax", &|values| tier.vectors.softmax(values));
        each("vector/RmsNorm", &|values| tier.vectors.rms_norm(values, 1e-5, Some(&input)));
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().warm_up_time(Duration::from_millis(50)).measurement_time(Duration::from_millis(250)).sample_size(10).nresamples(2000);
    targets = products, attention, vectors
}
criterion_main!(benches);
