//! Cutting a network down to a few layers that still need every kernel which the whole one does.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::NetworkSpec;
use super::head::Output;

impl NetworkSpec<'_> {
    /// Equal for networks that need the same kernels, in the same shapes.
    pub fn kernels_hash(&self) -> u64 {
        let kinds = self.layer_kinds();
        let distinct = Vec::from_iter(firsts(&kinds).map(|layer| kinds[layer]));
        let mut hasher = DefaultHasher::new();
        (self.architecture, distinct, self.cache_types).hash(&mut hasher);
        self.weights.hash_layer(None, &mut hasher);
        hasher.finish()
    }

    /// Keeps a layer of each kind, and further ones for as long as all take under `bytes`.
    pub fn cut_down(&mut self, bytes: u64) {
        let (states, (sizes, _)) = (self.layer_states(), self.bytes_by_layer());
        let mut kept = vec![false; states.len()];
        firsts(&self.layer_kinds()).for_each(|layer| kept[layer] = true);
        // The last layer with state computes only the wanted rows, so it stands for no other.
        let last = states.iter().rposition(|it| !it.is_empty());
        last.into_iter().for_each(|layer| kept[layer] = true);

        let mut total: u64 = sizes.iter().zip(&kept).filter(|it| *it.1).map(|it| it.0).sum();
        for (layer, state) in states.into_iter().enumerate() {
            if !kept[layer] && total + sizes[layer] <= bytes {
                (kept[layer], total) = (true, total + sizes[layer]);
            }
            if let (true, Some(owner)) = (kept[layer], state.kv_cache_of) {
                kept[owner] = true;
            }
        }
        self.decoder.layers.stack.retain(|layer| kept[layer.index]);
        self.decoder.draft_head = None;
        self.weights.keep_layers(&kept);
        // A trial compares the differences within a row, of which a single score has none.
        if let Output::Pooled(pooler) = &mut self.decoder.head.output {
            pooler.drop_score();
        }
    }

    /// Scales the embeddings by so little that the logits move mostly because activations round the
    /// other way.
    pub fn nudge(&mut self) {
        let scale = &mut self.decoder.inputs.scale;
        *scale = Some(scale.unwrap_or(1.0) * 1.01);
    }

    fn layer_kinds(&self) -> Vec<u64> {
        let kinds = self.decoder.layers.stack.iter().map(|layer| {
            let mut hasher = DefaultHasher::new();
            layer.state().hash(&mut hasher);
            self.weights.hash_layer(Some(layer.index), &mut hasher);
            hasher.finish()
        });
        kinds.collect()
    }
}

/// The first layer of each kind.
fn firsts(kinds: &[u64]) -> impl Iterator<Item = usize> {
    (0..kinds.len()).filter(|&layer| !kinds[..layer].contains(&kinds[layer]))
}

#[cfg(test)]
mod tests {
    use siskin_ggml::{Context, Gguf, TensorType};
    use siskin_tests::{TinyModel, recipes};

    use super::*;
    use crate::network::{Loading, SequencePart, are_finite};

    #[test]
    fn every_family_runs_when_cut_down_and_needs_the_same_kernels() {
        let (context, mut removed) = (Context::builder().threads(1).build().unwrap(), 0);
        for recipe in recipes() {
            let file = Gguf::open(TinyModel::new(recipe, 1).save()).unwrap();
            let mut spec = NetworkSpec::read(&file, None).unwrap();
            let (layers, kernels) = (spec.layers(), spec.kernels_hash());
            spec.cut_down(0);
            assert_eq!(spec.kernels_hash(), kernels, "{recipe}");
            removed += layers - spec.layers();

            spec.load(&context, 0, &Loading::default()).unwrap();
            let mut network = spec.plan(&context).unwrap();
            let mut state = network.new_state();
            let part = SequencePart::new(&mut state, &[5, 6], 1);
            network.run(vec![part], None).unwrap();
            assert!(are_finite(network.logits().unwrap()), "{recipe}");
        }
        assert!(removed > 0);
    }

    #[test]
    #[cfg(feature = "tokenizers")]
    fn a_reranker_that_is_cut_down_gives_rows_that_can_be_compared() {
        use crate::files::{FileOptions, FileType, convert};

        let [source, folder] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let path = folder.path().join("reranker.gguf");
        siskin_tests::transformers::Recorded::named("bert reranker").save(source.path());
        convert(&source, &path, FileType::F32, &FileOptions::new()).unwrap();
        let (file, context) =
            (Gguf::open(path).unwrap(), Context::builder().threads(1).build().unwrap());
        let mut spec = NetworkSpec::read(&file, None).unwrap();
        assert_eq!(spec.output_len(), 1);
        spec.cut_down(0);

        spec.load(&context, 0, &Loading::default()).unwrap();
        let mut network = spec.plan(&context).unwrap();
        let mut state = network.new_state();
        network.run(vec![SequencePart::new(&mut state, &[5, 6], 1)], None).unwrap();
        let row = network.logits().unwrap();
        assert_eq!([row.len(), spec.output_len()], [spec.width; 2]);
        assert!(row.iter().any(|&value| value != row[0]));
    }

    #[test]
    fn the_kernels_follow_the_types_and_not_the_values() {
        let hash = |seed, stored| {
            let file = Gguf::open(TinyModel::new("llama", seed).quantized(stored).save()).unwrap();
            NetworkSpec::read(&file, None).unwrap().kernels_hash()
        };
        assert_eq!(hash(1, TensorType::Q4_0), hash(2, TensorType::Q4_0));
        assert_ne!(hash(1, TensorType::Q4_0), hash(1, TensorType::Q8_0));
    }
}
