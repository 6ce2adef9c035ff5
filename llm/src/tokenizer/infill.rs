//! The prompt with which a code model fills in the middle of a file.

use super::{EncodeOptions, Tokenizer};
use crate::{Error, ErrorKind, Result};

impl Tokenizer {
    /// The tokens that ask for what lies between `prefix` and `suffix`, for
    /// [`Prompt::tokens`](crate::Prompt::tokens). `files` are the names and texts of others in the
    /// project. It is an error if the vocabulary has no tokens for this.
    #[doc(alias("FIM", "fill in the middle"))]
    pub fn infill(&self, prefix: &str, suffix: &str, files: &[(&str, &str)]) -> Result<Vec<u32>> {
        let [Some(before), Some(after), Some(middle), project, separator] =
            self.vocabulary().infill
        else {
            let message = "the model has no tokens to fill in the middle; use a code model";
            return Err(Error::new(ErrorKind::Unsupported, message));
        };
        // The texts around the marks are those that llama.cpp sends.
        let mut parts = Vec::from_iter(project.map(|mark| (Some(mark), "myproject\n".to_owned())));
        for (name, text) in files {
            let heading = if separator.is_some() { name } else { "\n\n--- snippet ---" };
            parts.push((separator, format!("{heading}\n{text}")));
        }
        parts.extend(separator.map(|mark| (Some(mark), "filename\n".into())));
        parts.extend([(Some(before), prefix.into()), (Some(after), suffix.into())]);

        let (mut tokens, options) = (Vec::new(), EncodeOptions::new().add_bos(false));
        for (mark, text) in parts {
            tokens.extend(mark.into_iter().chain(self.encode(&text, &options)?));
        }
        tokens.push(middle);
        self.start_with_bos(&mut tokens);
        Ok(tokens)
    }
}
