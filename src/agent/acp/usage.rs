//! Tokens, which agents count in different ways.

use agent_client_protocol_schema::v1::Usage;

use crate::agent::Tokens;

#[derive(Default)]
pub struct Meter {
    sum: Option<Tokens>,
    /// A turn has ended with no figure, so the sum would be too low.
    has_gap: bool,
}

impl Meter {
    /// The tokens of all turns so far, if they are known.
    pub fn after_turn(&mut self, usage: Option<&Usage>, is_cumulative: bool) -> Option<Tokens> {
        let Some(turn) = usage.map(tokens) else {
            self.has_gap = !is_cumulative;
            return None;
        };
        self.sum = Some(self.sum.filter(|_| !is_cumulative).map_or(turn, |sum| sum + turn));
        self.sum.filter(|_| !self.has_gap)
    }
}

fn tokens(usage: &Usage) -> Tokens {
    // No sum of these can overflow.
    let count = |tokens: u64| tokens.min(u32::MAX.into());
    let [input, output] = [usage.input_tokens, usage.output_tokens].map(count);
    let [read, written, thought] =
        [usage.cached_read_tokens, usage.cached_write_tokens, usage.thought_tokens]
            .map(|it| count(it.unwrap_or(0)));
    // Only the total shows whether the cached ones are among the input.
    let is_apart = usage.total_tokens >= input + output + read + written;
    Tokens {
        input: if is_apart { input + written } else { input.saturating_sub(read) },
        cached_input: read,
        output: output + thought,
    }
}
