//! Putting a prompt's pictures in the places that its template has marked.

use std::borrow::Cow;

use super::Model;
use crate::chat::Expansion;
use crate::network::{FIRST_PICTURE_TOKEN, PictureSpan, is_picture};
use crate::vision::{Cut, Part, Vision};
use crate::{Cancel, Error, ErrorKind, Picture, Prompt, Result};

impl Model {
    /// Whether it was loaded with a [projector](crate::ModelBuilder::projector), and so reads
    /// [pictures](crate::Picture).
    pub fn reads_pictures(&self) -> bool {
        self.0.vision.is_some()
    }

    /// The length of a prompt with its pictures, however far beyond the context that is.
    pub(super) fn len_with_pictures(&self, prompt: &Prompt) -> Result<usize> {
        // A picture's header alone can ask for thousands of tokens, so only a tile's first is made.
        let mut others = 0usize;
        let prompt = self.with_tiles(prompt, |vision, _, _, cut| {
            others = others.saturating_add(vision.processor.token_count(cut) - 1);
            Ok(vec![FIRST_PICTURE_TOKEN])
        })?;
        Ok(prompt.encode(self.tokenizer())?.tokens.len().saturating_add(others))
    }

    /// The prompt with the tokens of its pictures, unless those overflow the context.
    pub(super) fn with_picture_tokens<'a>(&self, prompt: &'a Prompt) -> Result<Cow<'a, Prompt>> {
        let mut count = 0;
        self.with_tiles(prompt, |vision, picture, number, cut| {
            count += vision.processor.token_count(cut);
            if count > self.context_size() {
                let limit = &self.0.limit;
                return Err(
                    limit.beyond_context(format_args!("{count} tokens or more of pictures"))
                );
            }
            vision.tokens(picture, number, cut)
        })
    }

    /// Lays out a prompt's pictures, without decoding them. `tokens` gives those of each tile, and is
    /// told its number within its picture.
    fn with_tiles<'a>(
        &self,
        prompt: &'a Prompt,
        mut tokens: impl FnMut(&Vision, &Picture, usize, &Cut) -> Result<Vec<u32>>,
    ) -> Result<Cow<'a, Prompt>> {
        if prompt.pictures().is_empty() {
            return Ok(Cow::Borrowed(prompt));
        }
        let (vision, mut expansions) = (self.vision()?, Vec::new());
        for picture in prompt.pictures() {
            let mut expansion = Expansion::default();
            for part in vision.processor.layout(picture)? {
                match part {
                    Part::Text(text) => expansion.text += &text,
                    Part::Tile(cut) => {
                        let own = tokens(vision, picture, expansion.tiles.len(), &cut)?;
                        expansion.tiles.push((expansion.text.len(), own));
                    }
                }
            }
            expansions.push(expansion);
        }
        prompt.expanded(vision.processor.placeholder(), expansions).map(Cow::Owned)
    }

    /// Decodes a prompt's pictures, and finds their tiles among its tokens.
    pub(super) fn picture_spans(
        &self,
        prompt: &Prompt,
        tokens: &[u32],
        cancel: Option<&Cancel>,
    ) -> Result<Vec<PictureSpan>> {
        let (mut spans, mut end) = (Vec::new(), 0);
        for (number, picture) in (1..).zip(prompt.pictures()) {
            let own = self.vision()?.spans(picture, cancel);
            for span in own.map_err(|error| error.about(format_args!("picture {number}")))? {
                let start = end + tokens[end..].iter().take_while(|&&it| !is_picture(it)).count();
                end = start + span.grid[0] * span.grid[1];
                spans.push(PictureSpan { start, ..span });
            }
        }
        Ok(spans)
    }

    pub(super) fn vision(&self) -> Result<&Vision> {
        self.0.vision.as_ref().ok_or_else(|| {
            let message = "the model reads only text; an image needs a vision model, with its projector (mmproj)";
            Error::new(ErrorKind::Unsupported, message)
        })
    }
}
