//! A model's tensors under their GGUF names, and the changes that families make to them.
//!
//! The same changes serve a LoRA adapter, whose `lora_b` has a matrix's rows and `lora_a` its columns.

use std::collections::BTreeMap;

use super::lazy::Lazy;
use super::names::Place;
use crate::Result;
use crate::files::invalid;

/// The endings of the names of what has a row for each of a module's outputs.
const BY_OUTPUT: &[&str] = &["", ".weight", ".bias", ".weight.lora_b"];
const BY_INPUT: &[&str] = &[".weight", ".weight.lora_a"];

/// A new order for an axis of some length, or none if that is not a length that it can have.
pub(super) type Order<'o> = &'o dyn Fn(usize) -> Option<Vec<usize>>;

pub(super) struct Tensors<'a> {
    /// Each has its name on the hub too.
    pub all: BTreeMap<Place, (&'a str, Lazy<'a>)>,
    /// Gives the value of one of GGUF's keys, named without the architecture.
    pub key: &'a dyn Fn(&str) -> Option<usize>,
}

impl<'a> Tensors<'a> {
    pub fn insert(&mut self, place: Place, origin: &'a str, tensor: Lazy<'a>) -> Result<()> {
        match self.all.insert(place, (origin, tensor)) {
            Some((other, _)) => {
                Err(invalid(format!("the tensors {other} and {origin} have one place")))
            }
            None => Ok(()),
        }
    }

    /// A size that the family has set, or 1.
    pub fn size(&self, key: &str) -> usize {
        (self.key)(key).unwrap_or(1).max(1)
    }

    /// Replaces each tensor whose role is wanted with those that `change` makes of it, and its role.
    pub fn replace(
        &mut self,
        wanted: impl Fn(&str) -> bool,
        change: impl Fn(&str, Lazy<'a>) -> Result<Vec<(String, Lazy<'a>)>>,
    ) -> Result<()> {
        for (place, (origin, tensor)) in
            Vec::from_iter(self.all.extract_if(.., |it, _| wanted(&it.role)))
        {
            let made = change(&place.role, tensor)
                .map_err(|error| error.about(format!("tensor {origin}")))?;
            for (role, tensor) in made {
                self.insert(Place { role, ..place }, origin, tensor)?;
            }
        }
        Ok(())
    }

    /// Changes the tensors that have just this role.
    pub fn edit(
        &mut self,
        role: &str,
        change: impl Fn(Lazy<'a>) -> Result<Lazy<'a>>,
    ) -> Result<()> {
        self.edit_where(|own| own == role, change)
    }

    pub fn edit_where(
        &mut self,
        wanted: impl Fn(&str) -> bool,
        change: impl Fn(Lazy<'a>) -> Result<Lazy<'a>>,
    ) -> Result<()> {
        self.replace(wanted, |role, tensor| Ok(vec![(role.into(), change(tensor)?)]))
    }

    pub fn rename(&mut self, from: &str, to: &str) -> Result<()> {
        self.replace(|role| role.contains(from), |role, it| Ok(vec![(role.replace(from, to), it)]))
    }

    pub fn reorder_outputs(&mut self, module: &str, order: Order) -> Result<()> {
        self.edit_where(|role| is_of(role, module, BY_OUTPUT), |tensor| tensor.select(0, order))
    }

    pub fn reorder_inputs(&mut self, module: &str, order: Order) -> Result<()> {
        self.edit_where(|role| is_of(role, module, BY_INPUT), |tensor| tensor.select(1, order))
    }

    /// Parts the modules named `ffn_gate_up…` in two. The gate has the first half of the outputs.
    pub fn split_gates(&mut self) -> Result<()> {
        self.replace(
            |role| role.starts_with("ffn_gate_up"),
            |role, tensor| {
                let axis =
                    tensor.shape.len().saturating_sub(if role.ends_with(".bias") { 1 } else { 2 });
                let half = |(half, name): (usize, &str)| {
                    let order = |all: usize| {
                        all.is_multiple_of(2).then(|| (half * all / 2..).take(all / 2).collect())
                    };
                    let own = if role.ends_with(".lora_a") {
                        tensor.clone()
                    } else {
                        tensor.clone().select(axis, order)?
                    };
                    Ok((role.replace("gate_up", name), own))
                };
                ["gate", "up"].into_iter().enumerate().map(half).collect()
            },
        )
    }

    /// The hub rotates the two halves of a head, and GGUF's llama rotates neighbours.
    pub fn interleave_heads(&mut self) -> Result<()> {
        let usual = self.size("embedding_length") / self.size("attention.head_count");
        let head = (self.key)("attention.key_length").unwrap_or(usual).max(1);
        let from = |row: usize| row - row % head + row % head / 2 + row % 2 * (head / 2);
        let order = |rows: usize| rows.is_multiple_of(head).then(|| (0..rows).map(from).collect());
        ["attn_q", "attn_k"].into_iter().try_for_each(|module| self.reorder_outputs(module, &order))
    }

    /// The hub's code adds 1 to these norms' weights as it runs.
    pub fn add_one_to_norms(&mut self) -> Result<()> {
        let is_norm = |role: &str| role.ends_with("norm.weight") && role != "ssm_norm.weight";
        self.edit_where(is_norm, |norm| Ok(norm.map(|_, gain| gain + 1.0)))
    }

    /// Gives the vectors of Mamba-2 the shapes that GGUF has for them.
    pub fn shape_mamba(&mut self) -> Result<()> {
        let (groups, inner) = (self.size("ssm.group_count"), self.size("ssm.inner_size"));
        let heads = self.size("ssm.time_step_rank");
        self.edit("ssm_norm.weight", |gain| gain.reshape(vec![groups, inner / groups]))?;
        self.edit_where(|role| role == "ssm_a" || role == "ssm_d", |it| it.reshape(vec![heads, 1]))
    }
}

fn is_of(role: &str, module: &str, endings: &[&str]) -> bool {
    role.strip_prefix(module).is_some_and(|ending| endings.contains(&ending))
}
