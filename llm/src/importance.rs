//! Making an importance matrix from a text.

use siskin_ggml::Gguf;

use crate::files::ImportanceMatrix;
use crate::network::are_finite;
use crate::{Error, ErrorKind, ModelBuilder, PerplexityOptions, Result};

impl ModelBuilder {
    /// Loads a model, best in floats, and measures the inputs of its layers' matrices on a text. The
    /// text is cut into chunks as for [perplexity](crate::Model::perplexity). After each, `progress`
    /// hears how many are done, and how many there are.
    #[doc(alias = "imatrix")]
    pub fn importance_matrix(
        &self,
        file: &Gguf,
        text: &str,
        options: &PerplexityOptions,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<ImportanceMatrix> {
        let mut builder = self.clone().draft_head(false).share_prefixes(false);
        builder.network.has_probes = true;
        let model = builder.load(file)?;
        let chunks = model.chunks(text, options)?;
        for (done, chunk) in (1..).zip(&chunks) {
            model.session().append(chunk, 0, options.cancel.as_ref(), |_| {})?;
            progress(done, chunks.len());
        }
        let activations = model.network().take_activations()?;
        // These passes give no logits, which is where other passes show damage.
        if let Some((name, _)) = activations.iter().find(|(_, it)| !are_finite(&it.squares)) {
            let message = format!(
                "the inputs of {name} are NaN or infinite, so the model's weights are damaged; \
                 download or convert it again"
            );
            return Err(Error::new(ErrorKind::InvalidFile, message).about(file.name()));
        }
        Ok(ImportanceMatrix::new(activations, chunks.len(), options.window))
    }
}
