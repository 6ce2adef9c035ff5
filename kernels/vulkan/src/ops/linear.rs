//! Products of rows with packed weights: GEMV in decode, GEMM in prefill, and the experts of MoE.

use std::ops::Range;

use siskin_kernels::PANEL_ROWS;

use super::tiles::{Gemm, Tiles};
use super::weights::Part;
use crate::chain::{self, Fused};
use crate::dispatch::{Dispatch, ELEMENT_COST, Slot};
use crate::{ChainOp, Kernel, Matrix, Norm, Recorder, Result, Shader, Weights};

/// Up to this many rows, a product is bound by memory, and takes the GEMV.
const MOST_GEMV_ROWS: usize = 8;
/// A GEMV of several rows takes them this many at a time.
const GEMV_TOKENS: usize = 4;
/// Reading a weight takes as long as this many multiply-adds.
const WEIGHT_COST: usize = 16;

/// Products that read the same rows.
pub struct Linear {
    /// The rows, or what they are made from.
    pub source: Matrix,
    /// A norm and a chain that make the rows.
    pub prologue: Option<(Norm, Vec<ChainOp>)>,
    /// For MoE, a column with the expert of each row.
    pub chosen: Option<Matrix>,
    /// One for each result.
    pub branches: Vec<Branch>,
}

/// One result of a [`Linear`].
pub struct Branch {
    /// The product that it starts from.
    pub main: Factor,
    /// The product that the chain of `main` reads.
    pub partner: Option<Factor>,
    /// Where it goes.
    pub output: Matrix,
}

/// A product and its chain.
pub struct Factor {
    /// What the rows are multiplied by.
    pub weights: Weights,
    /// What follows.
    pub chain: Vec<ChainOp>,
}

impl Linear {
    fn factors(&self) -> impl Iterator<Item = &Factor> {
        self.branches.iter().flat_map(|branch| branch.partner.iter().chain([&branch.main]))
    }

    fn slice_rows(&self, rows: Range<usize>) -> Self {
        let matrix = |all: &Matrix| all.slice_rows(rows.clone());
        let factor = |all: &Factor| Factor {
            weights: all.weights.clone(),
            chain: chain::slice_rows(&all.chain, &rows),
        };
        let branch = |all: &Branch| Branch {
            main: factor(&all.main),
            partner: all.partner.as_ref().map(factor),
            output: matrix(&all.output),
        };
        Self {
            source: matrix(&self.source),
            prologue: self
                .prologue
                .as_ref()
                .map(|(norm, chain)| (*norm, chain::slice_rows(chain, &rows))),
            chosen: self.chosen.as_ref().map(matrix),
            branches: self.branches.iter().map(branch).collect(),
        }
    }
}

impl Recorder {
    /// Multiplies rows by packed weights.
    pub fn linear(&mut self, linear: &Linear) -> Result<()> {
        let chains = linear
            .factors()
            .map(|factor| &factor.chain)
            .chain(linear.prologue.iter().map(|own| &own.1));
        let mut matrices = vec![&linear.source];
        matrices.extend(linear.branches.iter().map(|branch| &branch.output).chain(&linear.chosen));
        matrices.extend(chains.flat_map(|chain| chain::operands(chain)));

        let experts = linear.factors().map(|factor| factor.weights.matrices).max().unwrap_or(1);
        let rows = linear.source.rows;
        let gemv_tokens = match linear.chosen {
            Some(_) => (rows <= MOST_GEMV_ROWS.max(2 * experts)).then_some(1),
            None => (rows <= MOST_GEMV_ROWS).then_some(if rows == 1 { 1 } else { GEMV_TOKENS }),
        };
        let width = (linear.source.columns + 4).max(2 * experts);
        self.in_batches(&matrices, width, |recorder, rows| {
            let linear = &linear.slice_rows(rows);
            let mut products =
                Products { recorder, linear, gemv_tokens, experts, prepared: Default::default() };
            products.add_all()
        })
    }
}

/// The forms in which kernels read rows.
#[derive(Clone, Copy)]
enum Form {
    Floats,
    Bytes,
    Halves,
    /// Not the rows, but the lists of them for each expert.
    Routes,
}

impl Form {
    fn of(shader: Shader) -> Self {
        match shader {
            Shader::GemvDot | Shader::GemmDot => Self::Bytes,
            Shader::GemmMatrix => Self::Halves,
            _ => Self::Floats,
        }
    }
}

/// The products of one batch of rows.
struct Products<'a> {
    recorder: &'a mut Recorder,
    linear: &'a Linear,
    /// The rows in a workgroup, unless it is a GEMM.
    gemv_tokens: Option<usize>,
    experts: usize,
    /// By [`Form`].
    prepared: [Option<Matrix>; 4],
}

impl Products<'_> {
    fn add_all(&mut self) -> Result<()> {
        // What is left of the chains comes last, so that the products need no barriers between them.
        let mut unfinished = Vec::new();
        for Branch { main, partner, output } in &self.linear.branches {
            let mut chain = main.chain.clone();
            if let Some(partner) = partner {
                if self.add_pair(main, partner, output)? {
                    continue;
                }
                let result = self.recorder.scratch(output.rows, output.columns);
                for op in &mut chain {
                    if let ChainOp::WithPartner(binary) = *op {
                        *op = ChainOp::With(binary, result.clone());
                    }
                }
                let rest = self.add(&partner.weights, &partner.chain, &result)?;
                self.recorder.finish_chain(rest, &result)?;
            }
            unfinished.push((self.add(&main.weights, &chain, output)?.to_vec(), output));
        }
        unfinished.iter().try_for_each(|(rest, output)| self.recorder.finish_chain(rest, output))
    }

    /// Adds a product, and returns the part of its chain that it does not run.
    fn add<'c>(
        &mut self,
        weights: &Weights,
        chain: &'c [ChainOp],
        output: &Matrix,
    ) -> Result<&'c [ChainOp]> {
        let parts = weights.parts(self.recorder.slot_len());
        let Some(tokens) = self.gemv_tokens else {
            let gemm = self.choose_gemm(weights);
            parts.iter().try_for_each(|part| self.gemm(gemm, part, output))?;
            return Ok(chain);
        };
        let (fused, rest) = Fused::take(chain);
        let kernel = self.choose_gemv(weights, tokens, &[&fused]);
        for part in &parts {
            let dispatch = self.gemv(kernel, tokens, part, output)?;
            self.recorder.push(dispatch.chain(&fused).sizes(&[0; 3]))?;
        }
        Ok(rest)
    }

    /// Adds a product and its partner as one GEMV, if that can be done.
    fn add_pair(&mut self, main: &Factor, partner: &Factor, output: &Matrix) -> Result<bool> {
        let ((first, []), (second, []), Some(tokens), Some((part, places))) = (
            Fused::take(&main.chain),
            Fused::take(&partner.chain),
            self.gemv_tokens,
            main.weights.paired_with(&partner.weights, self.recorder.slot_len()),
        ) else {
            return Ok(false);
        };
        if !second.operands.is_empty() {
            return Ok(false);
        }
        let kernel = self.choose_gemv(&main.weights, tokens, &[&first, &second]);
        let mut dispatch = self.gemv(kernel, tokens, &part, output)?.chain(&first).times_cost(2);
        dispatch.scalars[1] = second.scalars;
        self.recorder.push(dispatch.sizes(&places).sizes(&[0])).map(|()| true)
    }

    fn has_dot(&self, weights: &Weights) -> bool {
        self.recorder.adapter().has_dot && !weights.format.is_float()
    }

    fn choose_gemv(&self, weights: &Weights, tokens: usize, chains: &[&Fused]) -> Kernel {
        let (tiles, has_experts) = (self.recorder.tiles(), self.linear.chosen.is_some());
        let [tuned, plain] = [Shader::GemvDot, Shader::Gemv].map(|shader| {
            let kernel = tiles.gemv(
                shader,
                weights.format,
                weights.columns,
                tokens,
                chains.len(),
                has_experts,
            );
            kernel.with_chains(chains[0].code, chains.get(1).map_or(0, |partner| partner.code))
        });
        if self.has_dot(weights) && self.recorder.compiles(&tuned) { tuned } else { plain }
    }

    /// Float weights take the plain kernel, which does not round the rows.
    fn choose_gemm(&self, weights: &Weights) -> Gemm {
        let (tiles, format, has_experts) =
            (self.recorder.tiles(), weights.format, self.linear.chosen.is_some());
        // A software driver emulates matrices, far more slowly than it runs the other kernels.
        let shape =
            self.recorder.adapter().matrix.filter(|_| !format.is_float() && !tiles.is_software());
        let matrix = shape.map(|shape| Tiles::gemm_matrix(shape, format, has_experts));
        let dot = self.has_dot(weights).then(|| tiles.gemm(Shader::GemmDot, format, has_experts));
        let tuned = matrix.into_iter().chain(dot).find(|gemm| self.recorder.compiles(&gemm.kernel));
        tuned.unwrap_or_else(|| tiles.gemm(Shader::Gemm, format, has_experts))
    }

    fn gemv(
        &mut self,
        kernel: Kernel,
        tokens: usize,
        part: &Part,
        output: &Matrix,
    ) -> Result<Dispatch> {
        let grid = [part.panels.columns, output.rows.div_ceil(tokens), 1];
        let dispatch = Dispatch::new(kernel, grid, PANEL_ROWS * WEIGHT_COST);
        self.bind(dispatch.bind_any(Slot::Indices, self.linear.chosen.as_ref()), part, output)
    }

    fn gemm(&mut self, gemm: Gemm, part: &Part, output: &Matrix) -> Result<()> {
        // Each expert gets workgroups for its fair share of the rows. They loop if it has more.
        let tiles = output.rows.div_ceil(self.experts).div_ceil(gemm.rows);
        let grid = [tiles, part.outputs.len().div_ceil(gemm.outputs), part.matrices.len()];
        let routes = self.linear.chosen.as_ref().map(|_| self.prepare(Form::Routes)).transpose()?;
        let dispatch = Dispatch::new(gemm.kernel, grid, gemm.outputs * gemm.rows);
        let dispatch =
            self.bind(dispatch.bind_any(Slot::Indices, routes.as_ref()), part, output)?;
        self.recorder.push(dispatch.sizes(&[0, 0, tiles]))
    }

    /// Adds what `product.glsl` needs, up to `pair_at`.
    fn bind(&mut self, dispatch: Dispatch, part: &Part, output: &Matrix) -> Result<Dispatch> {
        let (rows, columns) =
            (self.prepare(Form::of(dispatch.kernel.shader))?, self.linear.source.columns);
        let Part { panels, matrices, outputs } = part;
        Ok(dispatch
            .times_cost(columns)
            .bind(Slot::Source, &rows)
            .bind(Slot::Weights, panels)
            .bind(Slot::Output, output)
            .sizes(&[
                output.rows,
                columns,
                outputs.start,
                outputs.len(),
                matrices.start,
                matrices.len(),
            ])
            .sharing_output())
    }

    fn prepare(&mut self, form: Form) -> Result<Matrix> {
        if let Some(known) = &self.prepared[form as usize] {
            return Ok(known.clone());
        }
        let prepared = match form {
            Form::Floats => self.floats()?,
            Form::Bytes => self.bytes()?,
            Form::Halves => self.halves()?,
            Form::Routes => self.routes()?,
        };
        Ok(self.prepared[form as usize].insert(prepared).clone())
    }

    fn floats(&mut self) -> Result<Matrix> {
        let source = &self.linear.source;
        let Some((norm, chain)) = &self.linear.prologue else {
            return self.recorder.aligned(source);
        };
        let rows = self.recorder.scratch(source.rows, source.columns);
        self.recorder.norm(*norm, source, chain, &rows)?;
        self.recorder.aligned(&rows)
    }

    fn bytes(&mut self) -> Result<Matrix> {
        let prologue =
            self.linear.prologue.as_ref().map(|(norm, chain)| (*norm, Fused::take(chain)));
        let (source, norm, fused) = match prologue {
            Some((norm, (fused, []))) => (self.linear.source.clone(), Some(norm), fused),
            Some(_) => (self.prepare(Form::Floats)?, None, Fused::default()),
            None => (self.linear.source.clone(), None, Fused::default()),
        };
        let tiles = self.recorder.tiles();
        let kernel = Kernel::new(Shader::Quantise, &[norm.map_or(0, Norm::code)]);
        let kernel = kernel.with_chains(fused.code, 0).with_threads(tiles.row_threads());
        self.convert(
            &source,
            norm.is_none(),
            source.columns / 32 * 12,
            |recorder, source, output| {
                // Each piece of a row works out the norm anew, so a row is cut only if there are few.
                let pieces = source.columns.div_ceil(4 * kernel.threads());
                let pieces = pieces.min(tiles.busy_groups().div_ceil(source.rows));
                let dispatch = Dispatch::new(
                    kernel,
                    [pieces, source.rows, 1],
                    source.columns / pieces * ELEMENT_COST,
                )
                .chain(&fused)
                .bind(Slot::Source, source)
                .bind(Slot::Output, output);
                let epsilon = norm.map_or(0.0, |norm| norm.epsilon);
                recorder.push(dispatch.sizes(&[source.columns]).float(epsilon).sizes(&[pieces]))
            },
        )
    }

    fn halves(&mut self) -> Result<Matrix> {
        let source = self.prepare(Form::Floats)?;
        self.convert(&source, true, source.columns / 2 + 4, |recorder, source, output| {
            recorder.each_row(Kernel::new(Shader::ToHalf, &[]), source, &[], output, &|dispatch| {
                dispatch
            })
        })
    }

    /// Has `add` make a row of `width` from each. If `may_merge`, a token's row that several
    /// experts read is made only once.
    fn convert(
        &mut self,
        source: &Matrix,
        may_merge: bool,
        width: usize,
        add: impl FnOnce(&mut Recorder, &Matrix, &Matrix) -> Result<()>,
    ) -> Result<Matrix> {
        let (rows, repeats) = (source.rows, source.inner_rows);
        if !may_merge || repeats == 0 || source.row_stride != 0 {
            let output = self.recorder.scratch(rows, width);
            return add(self.recorder, source, &output).map(|()| output);
        }
        let distinct = Matrix {
            rows: rows / repeats,
            inner_rows: 0,
            row_stride: source.outer_stride,
            ..source.clone()
        };
        let output = self.recorder.scratch(distinct.rows, width);
        add(self.recorder, &distinct, &output)?;
        Ok(Matrix { rows, inner_rows: repeats, outer_stride: width, row_stride: 0, ..output })
    }

    fn routes(&mut self) -> Result<Matrix> {
        let rows = self.linear.source.rows;
        let routes = self.recorder.scratch(self.experts, 1 + rows);
        let dispatch = Dispatch::new(
            Kernel::new(Shader::Route, &[]),
            [self.experts, 1, 1],
            rows * WEIGHT_COST,
        )
        .bind_any(Slot::Indices, self.linear.chosen.as_ref())
        .bind(Slot::Output, &routes);
        self.recorder.push(dispatch.sizes(&[rows])).map(|()| routes)
    }
}
