//! The vision tower and its projector: from a tile's pixels to rows that a language model reads.
//!
//! Every tower is a vision transformer whose tokens are patches. At its end, each square block of
//! patches becomes one row. An `mmproj` file holds it.

mod families;
mod patches;

use siskin_ggml::{Cancel, Context, Gguf, Graph, Node, Plan, TensorInfo};

pub(crate) use self::families::ProjectorType;
use self::patches::{Patches, PositionTable};
use super::Loading;
use super::inputs::Embedded;
use super::layers::Layers;
use super::mixer::{CacheTypes, Sequence};
use super::parts::{biased, product};
use super::reader::FamilyReader;
use super::weights::{Weight, Weights};
use crate::{Error, ErrorKind, Result};

const PIXELS: &str = "pixels";
const POSITION_ROWS: &str = "position_rows";
const POSITION_WEIGHTS: &str = "position_weights";
const POSITION_TAPS: &str = "position_taps";
const COORDINATES: &str = "coordinates";
const BLOCKS: &str = "blocks";
const ROWS: &str = "rows";

/// From the hidden states after each layer to the rows. It is also given a way to gather those of
/// one layer in the shape (blocks, patches, width).
type Projection = Box<dyn for<'g> Fn(&[Node<'g>], &dyn Fn(Node<'g>) -> Node<'g>) -> Node<'g>>;

/// What a family makes of a file.
struct Description {
    layers: Layers,
    /// The side of a block, in patches.
    merge: usize,
    /// If RoPE turns by a patch's coordinates, the axis of the first half of its pairs, and how many
    /// pairs that is.
    axial_rope: Option<(usize, usize)>,
    positions: PositionTable,
    projection: Projection,
    /// How many rows of the language model's width each block gives.
    levels: usize,
}

/// An `mmproj` file's network, checked in every key and shape, with no weight read yet.
pub(crate) struct TowerSpec<'a> {
    pub projector: ProjectorType,
    /// The sides of a patch, of a block and of the tile that it was trained on, in pixels.
    pub patch: usize,
    pub block: usize,
    pub tile: usize,
    /// The length of a block's row.
    pub row_len: usize,
    width: usize,
    patches: Patches,
    /// Qwen's has one for each of two frames, which are the same in a still picture.
    patch_weights: Vec<&'a TensorInfo>,
    patch_bias: Option<Weight>,
    position_table: &'a TensorInfo,
    description: Description,
    weights: Weights<'a>,
}

impl<'a> TowerSpec<'a> {
    pub fn read(file: &'a Gguf) -> Result<Self> {
        let (projector, weights) = (ProjectorType::of(file)?, Weights::new(file));
        let model = FamilyReader::for_tower(&weights)?;
        let (patch, tile, width) =
            (model.count("patch_size")?, model.count("image_size")?, model.width);
        let description = projector.describe(model)?;
        let block = product(patch, description.merge);
        if block > 1 << 10 || tile > 1 << 12 {
            return Err(
                model.impossible("image_size", format_args!("{tile}, in blocks of {block}"))
            );
        }
        let names = ["v.patch_embd.weight", "v.patch_embd.weight.1"];
        let patch_weights = names.into_iter().filter(|&name| name == names[0] || model.has(name));
        let patch_weights =
            patch_weights.map(|name| weights.check(name, &[width, 3, patch, patch]));
        let patch_weights = patch_weights.collect::<Result<_>>()?;
        let position_table =
            weights.check("v.position_embd.weight", &description.positions.shape(width))?;
        let patch_bias = model.floats_opt("v.patch_embd.bias", &[width])?;
        let row_len = product(model.count("projection_dim")?, description.levels);
        let patches =
            Patches::read(model, projector, [patch, description.merge], description.positions)?;

        // A file may hold layers past the one that the projector reads.
        let is_needed = |name: &&str| {
            let layer =
                name.strip_prefix("v.blk.").and_then(|it| it.split('.').next()?.parse().ok());
            layer.is_some_and(|layer: usize| layer < model.layers)
        };
        if let Some(name) = weights.leftovers().find(is_needed) {
            return Err(weights.unsupported(format!("a projector with the tensor {name}")));
        }
        Ok(Self {
            projector,
            patch,
            block,
            tile,
            row_len,
            width,
            patches,
            patch_weights,
            patch_bias,
            position_table,
            description,
            weights,
        })
    }

    pub fn load(&self, context: &Context, loading: &Loading) -> Result<Tower> {
        self.weights.load(context, &|_| false, loading)?;
        let columns = 3 * self.patch * self.patch;
        let mut matrix = vec![0.0; self.width * columns];
        for frame in &self.patch_weights {
            matrix.iter_mut().zip(frame.to_f32()?).for_each(|(sum, value)| *sum += value);
        }
        let (matrix, table) =
            (context.tensor([self.width, columns], &matrix)?, self.position_table.to_f32()?);
        let table = context.tensor([table.len() / self.width, self.width], &table)?;

        let (graph, tower) = (Graph::new(context), &self.description);
        let mut sequence = Sequence::new(&graph, CacheTypes::default());
        let (count, taps) = (sequence.tokens, graph.dim(POSITION_TAPS));
        let coordinates = graph.input::<u32>(COORDINATES, (count, 2));
        if let Some((first, pairs)) = tower.axial_rope {
            sequence.axes = Some((coordinates, Box::new(move |pair| (first + pair / pairs) % 2)));
        }
        let near = graph.constant(&table).rows(graph.input::<u32>(POSITION_ROWS, (count, taps)));
        let positions = (near * graph.input::<f32>(POSITION_WEIGHTS, (count, taps, 1))).sum(1);
        let embedded = graph.input::<f32>(PIXELS, (count, columns)).linear(&matrix);
        let embedded = Embedded::from(biased(embedded, &self.patch_bias) + positions);

        let mut hidden = Vec::new();
        let _ = tower
            .layers
            .forward_with(embedded, &mut sequence, None, &mut |_, x| *hidden.push_mut(x));
        let blocks = graph.input::<u32>(BLOCKS, (graph.dim(BLOCKS), tower.merge * tower.merge));
        graph.output(ROWS, (tower.projection)(&hidden, &|x| x.rows(blocks)));
        Ok(Tower {
            plan: graph.plan()?,
            patches: self.patches.clone(),
            name: self.weights.file.name().into(),
        })
    }
}

/// A tower that is ready to run.
pub(crate) struct Tower {
    plan: Plan,
    patches: Patches,
    name: String,
}

impl Tower {
    /// The rows of a tile of RGB pixels, whose height and width are whole blocks.
    pub fn run(
        &mut self,
        pixels: &[u8],
        size: [usize; 2],
        cancel: Option<&Cancel>,
    ) -> Result<&[f32]> {
        let grid = self.patches.grid(size);
        let (taps, rows, weights) = self.patches.positions(grid);
        self.plan.set_dim(POSITION_TAPS, taps)?;
        self.plan.set(POSITION_ROWS, &rows)?;
        self.plan.set(POSITION_WEIGHTS, &weights)?;
        self.plan.set(PIXELS, &self.patches.values(pixels, size)?)?;
        self.plan.set(COORDINATES, &Patches::coordinates(grid))?;
        self.plan.set(BLOCKS, &self.patches.blocks(grid))?;
        cancel.into_iter().fold(self.plan.pass(), |pass, cancel| pass.cancel(cancel)).run()?;
        let rows = self.plan.get(ROWS)?;
        if !super::are_finite(rows) {
            let message = "the projector gives NaN or infinity; download or convert it again";
            return Err(Error::new(ErrorKind::InvalidFile, message).about(&self.name));
        }
        Ok(rows)
    }

    pub fn release(&mut self) -> u64 {
        self.plan.release_memory() as u64
    }
}
