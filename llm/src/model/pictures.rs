//! Putting a prompt's pictures in the places that its template has marked.

use std::borrow::Cow;

use super::Model;
use crate::chat::Expansion;
use crate::network::{PictureSpan, is_picture};
use crate::vision::{Part, Vision};
use crate::{Cancel, Error, ErrorKind, Prompt, Result};

impl Model {
    /// Whether it was loaded with a [projector](crate::ModelBuilder::projector), and so reads
    /// [pictures](crate::Picture).
    pub fn reads_pictures(&self) -> bool {
        self.0.vision.is_some()
    }

    /// The prompt with the tokens of its pictures, unless those are more than `most`. Nothing is
    /// decoded.
    pub(super) fn with_picture_tokens<'a>(
        &self,
        prompt: &'a Prompt,
        most: usize,
    ) -> Result<Cow<'a, Prompt>> {
        if prompt.pictures().is_empty() {
            return Ok(Cow::Borrowed(prompt));
        }
        let (vision, mut expansions, mut count) = (self.vision()?, Vec::new(), 0);
        for picture in prompt.pictures() {
            let mut expansion = Expansion::default();
            for part in vision.processor.layout(picture)? {
                match part {
                    Part::Text(text) => expansion.text += &text,
                    Part::Tile(cut) => {
                        let tokens = vision.tokens(picture, expansion.tiles.len(), &cut)?;
                        count += tokens.len();
                        expansion.tiles.push((expansion.text.len(), tokens));
                    }
                }
            }
            if count > most {
                return Err(self
                    .0
                    .limit
                    .beyond_context(format_args!("{count} tokens or more of pictures")));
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
